//! Thread-block clusters.

use gpu_core::LaunchExtension;

/// Groups the blocks of a launch into clusters of this many along each axis. The blocks of a
/// cluster run at once, and can reach each other's shared memory. It needs `sm_90` or later.
///
/// ```
/// let options = gpu_core::LaunchOptions::new().with(gpu_cuda::Cluster::new([2, 1, 1]));
/// ```
#[doc(alias = "CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION", alias = "__cluster_dims__")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cluster {
    pub(crate) blocks: [u32; 3],
}

impl Cluster {
    /// Sets the blocks of a cluster along x, y and z. Each number must divide the grid's.
    pub const fn new(blocks: [u32; 3]) -> Self {
        Self { blocks }
    }
}

impl LaunchExtension for Cluster {}
