//! Graphs, and the driver's capture.

use std::ptr::null_mut;

use cuda_driver_sys::driver::{
    CUDA_KERNEL_NODE_PARAMS_v1, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS, CUgraph, CUgraphEdgeData,
    CUgraphInstantiate_flags, CUgraphNode, CUgraphNodeType, CUstreamCaptureMode, Driver as Table,
};
use gpu_backend_kit::Version;
use gpu_core::backend::{
    Captured, Pattern, Place, RawCondition, RawGraph, RawGraphs, RawInstance, RawLaunch, RawNode,
    RawStream, RawWork,
};
use gpu_core::{DevicePtr, Error, Result, Rows};

use super::{CudaDevice, memory};
use crate::driver::Driver;

/// Calls an optional routine in the device's context.
macro_rules! call {
    ($device:ident, $what:literal, $routine:ident($($arg:expr),*)) => {
        $device.driver().optional("a graph", Table::$routine).and_then(|routine| {
            // SAFETY: the trait's caller vouches for the handles and the work, and each pointer is
            // to a local value of the right type.
            $device.context.call($what, |_| unsafe { routine($($arg),*) })
        })
    };
}

// SAFETY: the driver copies a node's parameters, and an update reaches only later launches.
unsafe impl RawGraphs for CudaDevice {
    unsafe fn create_graph(&self) -> Result<RawGraph> {
        let mut graph = null_mut();
        call!(self, "make a graph", cuGraphCreate(&mut graph, 0))?;
        Ok(RawGraph::from_ptr(graph))
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) -> Result<()> {
        call!(self, "destroy a graph", cuGraphDestroy(graph.as_ptr()))
    }

    unsafe fn add_node(
        &self,
        graph: RawGraph,
        work: &RawWork<'_>,
        after: &[RawNode],
    ) -> Result<RawNode> {
        let nodes: Vec<CUgraphNode> = after.iter().map(|node| node.as_ptr()).collect();
        let (mut node, graph, context) = (null_mut(), graph.as_ptr(), self.context.handle);
        let (out, count, after) = (&raw mut node, nodes.len(), nodes.as_ptr());
        match *work {
            RawWork::Launch(ref launch) => {
                // SAFETY: the caller vouches for the nodes and the launch.
                return unsafe { self.add_kernel(graph, launch, &nodes) };
            }
            RawWork::Test(ref test) => {
                // SAFETY: the kernel touches only the test's two words, for which the caller vouches.
                let add = |it: &RawLaunch<'_>| unsafe { self.add_kernel(graph, it, &nodes) };
                return self.with_test_launch(test, add);
            }
            RawWork::Copy { .. } | RawWork::CopyRows { .. } => {
                let copy = copy(work);
                call!(
                    self,
                    "add a copy",
                    cuGraphAddMemcpyNode(out, graph, after, count, &copy, context)
                )
            }
            RawWork::Fill { to, pattern, count: repeats } => {
                let fill = fill(to, pattern, repeats);
                call!(
                    self,
                    "add a fill",
                    cuGraphAddMemsetNode(out, graph, after, count, &fill, context)
                )
            }
            RawWork::Graph(child) => {
                let child = child.as_ptr();
                call!(
                    self,
                    "add a graph",
                    cuGraphAddChildGraphNode(out, graph, after, count, child)
                )
            }
            _ => Err(Error::unsupported(format_args!("the node {work:?}"))),
        }?;
        Ok(RawNode::from_ptr(node))
    }

    unsafe fn instantiate(&self, graph: RawGraph) -> Result<RawInstance> {
        let (mut instance, graph) = (null_mut(), graph.as_ptr());
        // Another library's work may allocate without freeing, and could then be launched only once.
        let flags =
            CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH.0.into();
        call!(self, "ready a graph", cuGraphInstantiateWithFlags(&mut instance, graph, flags))?;
        Ok(RawInstance::from_ptr(instance))
    }

    unsafe fn destroy_instance(&self, instance: RawInstance) -> Result<()> {
        call!(self, "destroy a graph", cuGraphExecDestroy(instance.as_ptr()))
    }

    unsafe fn update_node(
        &self,
        instance: RawInstance,
        node: RawNode,
        work: &RawWork<'_>,
    ) -> Result<()> {
        let (graph, node, context) = (instance.as_ptr(), node.as_ptr(), self.context.handle);
        match *work {
            RawWork::Launch(ref launch) => {
                let launch = kernel(launch);
                call!(self, "update a kernel", cuGraphExecKernelNodeSetParams(graph, node, &launch))
            }
            RawWork::Test(ref test) => self.with_test_launch(test, |launch| {
                let launch = kernel(launch);
                call!(self, "update a loop", cuGraphExecKernelNodeSetParams(graph, node, &launch))
            }),
            RawWork::Copy { .. } | RawWork::CopyRows { .. } => {
                let copy = copy(work);
                call!(
                    self,
                    "update a copy",
                    cuGraphExecMemcpyNodeSetParams(graph, node, &copy, context)
                )
            }
            RawWork::Fill { to, pattern, count } => {
                let fill = fill(to, pattern, count);
                call!(
                    self,
                    "update a fill",
                    cuGraphExecMemsetNodeSetParams(graph, node, &fill, context)
                )
            }
            RawWork::Graph(child) => {
                let child = child.as_ptr();
                call!(self, "update a call", cuGraphExecChildGraphNodeSetParams(graph, node, child))
            }
            _ => Err(Error::unsupported(format_args!("updating the node {work:?}"))),
        }
    }

    unsafe fn launch_graph(&self, stream: RawStream, instance: RawInstance) -> Result<()> {
        call!(self, "launch a graph", cuGraphLaunch(instance.as_ptr(), stream.as_ptr()))
    }

    unsafe fn begin_capture(&self, stream: RawStream) -> Result<()> {
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        call!(self, "begin a capture", cuStreamBeginCapture_v2(stream.as_ptr(), mode))
    }

    unsafe fn end_capture(&self, stream: RawStream) -> Result<RawGraph> {
        let mut graph = null_mut();
        call!(self, "end a capture", cuStreamEndCapture(stream.as_ptr(), &mut graph))?;
        Ok(RawGraph::from_ptr(graph))
    }

    unsafe fn inspect_capture(&self, graph: RawGraph) -> Result<Captured> {
        use CUgraphNodeType as T;
        const STANDALONE: [T; 3] = [
            T::CU_GRAPH_NODE_TYPE_MEM_ALLOC,
            T::CU_GRAPH_NODE_TYPE_MEM_FREE,
            T::CU_GRAPH_NODE_TYPE_CONDITIONAL,
        ];

        let (mut count, graph) = (0, graph.as_ptr());
        call!(self, "read a graph", cuGraphGetNodes(graph, null_mut(), &mut count))?;
        if count == 0 {
            return Ok(Captured::Nothing);
        }
        let mut nodes = vec![null_mut(); count];
        call!(self, "read a graph", cuGraphGetNodes(graph, nodes.as_mut_ptr(), &mut count))?;
        for node in nodes {
            // SAFETY: the node is the live graph's.
            if STANDALONE.contains(&unsafe { self.type_of(node) }?) {
                return Ok(Captured::Standalone);
            }
        }
        Ok(Captured::Embeddable)
    }

    /// The driver refuses pitches of 2 GiB and more, and the runtime copies within the host itself.
    fn has_copy_node(&self, rows: Rows, on_host: [bool; 2]) -> bool {
        on_host != [true; 2] && (rows.count == 1 || rows.to_pitch.max(rows.from_pitch) < 1 << 31)
    }

    fn has_loops(&self) -> bool {
        let Driver { version, table, .. } = self.driver();
        *version >= Version(12, 4) && table.cuGraphConditionalHandleCreate().is_ok()
    }

    unsafe fn create_condition(&self, graph: RawGraph) -> Result<RawCondition> {
        self.new_condition(graph)
    }

    unsafe fn add_loop(
        &self,
        graph: RawGraph,
        condition: RawCondition,
        test: RawNode,
    ) -> Result<(RawNode, RawGraph)> {
        // SAFETY: the condition and the test are this graph's, as the caller has ensured.
        unsafe { self.add_while_node(graph, condition, test) }
    }
}

impl CudaDevice {
    /// # Safety
    /// The node is live.
    unsafe fn type_of(&self, node: CUgraphNode) -> Result<CUgraphNodeType> {
        let mut kind = CUgraphNodeType::CU_GRAPH_NODE_TYPE_EMPTY;
        call!(self, "read a graph", cuGraphNodeGetType(node, &mut kind)).map(|()| kind)
    }

    /// # Safety
    /// As for `RawGraphs::add_node`.
    unsafe fn add_kernel(
        &self,
        graph: CUgraph,
        launch: &RawLaunch<'_>,
        after: &[CUgraphNode],
    ) -> Result<RawNode> {
        // SAFETY: the kernel and the earlier nodes are live.
        let (attributes, overlaps) = unsafe {
            let is_kernel = |node| {
                self.type_of(node).is_ok_and(|it| it == CUgraphNodeType::CU_GRAPH_NODE_TYPE_KERNEL)
            };
            (
                self.attributes(launch)?,
                matches!(*after, [only] if self.is_dependent(launch) && is_kernel(only)),
            )
        };
        let (mut node, params, count) =
            (null_mut(), kernel(launch), if overlaps { 0 } else { after.len() });
        let after = after.as_ptr();
        call!(self, "add a kernel", cuGraphAddKernelNode(&mut node, graph, after, count, &params))?;
        for it in attributes {
            call!(
                self,
                "set a launch option",
                cuGraphKernelNodeSetAttribute(node, it.id, &it.value)
            )?;
        }
        if overlaps {
            call!(
                self,
                "add an edge",
                cuGraphAddDependencies_v2(graph, after, &node, &PROGRAMMATIC, 1)
            )
            .or_else(|_| {
                call!(self, "add an edge", cuGraphAddDependencies(graph, after, &node, 1))
            })?;
        }
        Ok(RawNode::from_ptr(node))
    }
}

/// The edge of a dependent launch: `CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC`, from the port
/// `CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC`.
const PROGRAMMATIC: CUgraphEdgeData =
    CUgraphEdgeData { from_port: 1, to_port: 0, type_: 1, reserved: [0; 5] };

fn kernel(launch: &RawLaunch<'_>) -> CUDA_KERNEL_NODE_PARAMS_v1 {
    let mut node = CUDA_KERNEL_NODE_PARAMS_v1 {
        func: launch.kernel.as_ptr(),
        sharedMemBytes: launch.shared_memory,
        kernelParams: launch.args.as_ptr().cast_mut().cast(),
        ..Default::default()
    };
    [node.gridDimX, node.gridDimY, node.gridDimZ] = launch.grid;
    [node.blockDimX, node.blockDimY, node.blockDimZ] = launch.block;
    node
}

/// Describes either kind of copy.
fn copy(work: &RawWork<'_>) -> CUDA_MEMCPY3D {
    let mut node = CUDA_MEMCPY3D { Height: 1, Depth: 1, ..Default::default() };
    let (to, from, width) = match *work {
        RawWork::Copy { to, from, len } => (Place::Device(to), Place::Device(from), len),
        RawWork::CopyRows { to, from, rows } => {
            if rows.count > 1 {
                (node.Height, node.dstPitch, node.srcPitch) =
                    (rows.count, rows.to_pitch, rows.from_pitch);
            }
            (to, from, rows.width)
        }
        _ => return node,
    };
    let (memory, host, device) = memory::copy_end(from);
    (node.srcMemoryType, node.srcHost, node.srcDevice) = (memory, host.cast_const(), device);
    (node.dstMemoryType, node.dstHost, node.dstDevice) = memory::copy_end(to);
    CUDA_MEMCPY3D { WidthInBytes: width, ..node }
}

fn fill(to: DevicePtr, pattern: Pattern, count: usize) -> CUDA_MEMSET_NODE_PARAMS {
    let (value, size) = pattern.parts();
    CUDA_MEMSET_NODE_PARAMS {
        dst: to.0,
        pitch: 0,
        value,
        elementSize: size,
        width: count,
        height: 1,
    }
}
