//! The fields of XLA's protocol buffers that this crate uses, with XLA's own names and tags.

use prost::Message;

#[derive(Message)]
pub(super) struct CompileOptions {
    #[prost(message, optional, tag = "3")]
    pub executable_build_options: Option<ExecutableBuildOptions>,
}

#[derive(Message)]
pub(super) struct ExecutableBuildOptions {
    #[prost(int64, tag = "1")]
    pub device_ordinal: i64,
    #[prost(int64, tag = "4")]
    pub num_replicas: i64,
    #[prost(int64, tag = "5")]
    pub num_partitions: i64,
    #[prost(message, optional, tag = "9")]
    pub device_assignment: Option<DeviceAssignment>,
}

#[derive(Message)]
pub(super) struct DeviceAssignment {
    #[prost(int32, tag = "1")]
    pub replica_count: i32,
    #[prost(int32, tag = "2")]
    pub computation_count: i32,
    #[prost(message, repeated, tag = "3")]
    pub computation_devices: Vec<ComputationDevice>,
}

#[derive(Message)]
pub(super) struct ComputationDevice {
    #[prost(int64, repeated, tag = "1")]
    pub replica_device_ids: Vec<i64>,
}

impl CompileOptions {
    /// For a program that runs on this device alone.
    pub fn for_device(id: i32) -> Self {
        let computation_devices = vec![ComputationDevice { replica_device_ids: vec![id.into()] }];
        let assignment =
            DeviceAssignment { replica_count: 1, computation_count: 1, computation_devices };
        let build = ExecutableBuildOptions {
            // -1 leaves the choice of device to the device assignment.
            device_ordinal: -1,
            num_replicas: 1,
            num_partitions: 1,
            device_assignment: Some(assignment),
        };
        Self { executable_build_options: Some(build) }
    }
}

#[derive(Message)]
pub(super) struct HloModuleWithConfig {
    #[prost(message, optional, tag = "1")]
    pub hlo_module: Option<HloModule>,
}

#[derive(Message)]
pub(super) struct HloModule {
    #[prost(message, optional, tag = "4")]
    pub host_program_shape: Option<ProgramShape>,
    #[prost(message, optional, tag = "8")]
    pub input_output_alias: Option<InputOutputAlias>,
}

#[derive(Message)]
pub(super) struct ProgramShape {
    #[prost(message, repeated, tag = "1")]
    pub parameters: Vec<Shape>,
    #[prost(message, optional, tag = "2")]
    pub result: Option<Shape>,
}

#[derive(Message)]
pub(super) struct Shape {
    #[prost(int32, tag = "2")]
    pub element_type: i32,
    #[prost(int64, repeated, tag = "3")]
    pub dimensions: Vec<i64>,
    #[prost(message, repeated, tag = "4")]
    pub tuple_shapes: Vec<Shape>,
    #[prost(message, optional, tag = "5")]
    pub layout: Option<Layout>,
    #[prost(bool, repeated, tag = "6")]
    pub is_dynamic_dimension: Vec<bool>,
}

#[derive(Message)]
pub(super) struct Layout {
    #[prost(int64, repeated, tag = "1")]
    pub minor_to_major: Vec<i64>,
    #[prost(message, repeated, tag = "6")]
    pub tiles: Vec<Tile>,
    #[prost(int64, tag = "8")]
    pub memory_space: i64,
}

#[derive(Message)]
pub(super) struct Tile {
    #[prost(int64, repeated, tag = "1")]
    pub dimensions: Vec<i64>,
}

#[derive(Message)]
pub(super) struct InputOutputAlias {
    #[prost(message, repeated, tag = "1")]
    pub entries: Vec<AliasEntry>,
}

#[derive(Message)]
pub(super) struct AliasEntry {
    #[prost(int64, repeated, tag = "1")]
    pub output_shape_index: Vec<i64>,
    #[prost(int64, tag = "2")]
    pub parameter_number: i64,
    #[prost(int32, tag = "4")]
    pub kind: i32,
}

impl AliasEntry {
    pub const MUST_ALIAS: i32 = 2;
}
