//! Launch settings beyond the grid.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// A launch setting that one backend defines, such as the cluster size on NVIDIA.
pub trait LaunchExtension: Any + fmt::Debug + Send + Sync {}

/// Settings for [`Stream::launch_with`](crate::Stream::launch_with).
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

    /// Runs all blocks at once, so that they can wait for each other.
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
