//! Programmatic dependent launch.

use gpu_core::LaunchExtension;

/// Overrides the automatic choice of programmatic dependent launch, which lets a kernel start while
/// the stream's previous kernel is still finishing.
///
/// With no option, a kernel is launched that way if it [waits at its
/// start](gpu_core::KernelInfo::waits_at_start), so results never change. Every launch is a plain
/// one before `sm_90` or CUDA 12.3, and if `STREAMEXEC_NO_DEPENDENT_LAUNCH=1` is set.
///
/// ```
/// let options = gpu_core::LaunchOptions::new().with(gpu_cuda::DependentLaunch::Always);
/// ```
#[doc(alias = "CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION", alias = "PDL")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DependentLaunch {
    /// For a kernel that places its own `griddepcontrol.wait`, after work that needs nothing from
    /// earlier kernels. The launch is sound only if every thread executes that wait, and before it
    /// touches no memory in a way that conflicts with earlier work.
    Always,
    /// Makes a plain launch.
    Never,
}

impl LaunchExtension for DependentLaunch {}
