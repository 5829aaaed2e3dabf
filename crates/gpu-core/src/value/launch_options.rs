//! Launch settings beyond the grid.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// A launch setting that one backend defines, such as the cluster size on NVIDIA.
///
/// ```
/// use gpu_core::{LaunchExtension, LaunchOptions};
///
/// #[derive(Debug)]
/// struct Deadline(u32);
/// impl LaunchExtension for Deadline {}
///
/// // A backend looks for the options that it knows.
/// let options = LaunchOptions::new().with(Deadline(5));
/// assert!(options.extensions().any(|it| (it as &dyn std::any::Any).is::<Deadline>()));
/// ```
#[doc(alias = "CUlaunchAttribute")]
pub trait LaunchExtension: Any + fmt::Debug + Send + Sync {}

/// Settings for [`Stream::launch_with`](crate::Stream::launch_with).
///
/// ```
/// let options = gpu_core::LaunchOptions::new().cooperative();
/// assert!(options.is_cooperative() && !options.is_plain());
/// ```
#[derive(Clone, Debug, Default)]
pub struct LaunchOptions {
    cooperative: bool,
    extensions: Vec<Arc<dyn LaunchExtension>>,
}

impl LaunchOptions {
    /// The settings of a plain launch.
    pub const fn new() -> Self {
        Self { cooperative: false, extensions: Vec::new() }
    }

    /// Makes all blocks resident at once, so that they can synchronize with `this_grid().sync()`.
    #[must_use]
    pub fn cooperative(mut self) -> Self {
        self.cooperative = true;
        self
    }

    /// Adds a backend's own setting. A backend that does not know it refuses the launch.
    #[must_use]
    pub fn with(mut self, extension: impl LaunchExtension) -> Self {
        self.extensions.push(Arc::new(extension));
        self
    }

    /// Whether the launch is cooperative.
    pub fn is_cooperative(&self) -> bool {
        self.cooperative
    }

    /// The backends' own settings. Cast one to `&dyn Any` to find its type.
    pub fn extensions(&self) -> impl ExactSizeIterator<Item = &dyn LaunchExtension> {
        self.extensions.iter().map(|extension| &**extension)
    }

    /// Whether nothing is set.
    #[inline]
    pub fn is_plain(&self) -> bool {
        !self.cooperative && self.extensions.is_empty()
    }
}
