//! The C++ types of a loaded module's kernels.

use super::Probe;
use crate::value::c_type::CType;
use crate::{CompileOptions, Error, ErrorKind, Module, Result};

impl Module {
    pub(super) fn compiled_from(self, source: &str, options: &CompileOptions) -> Self {
        self.loaded.source.get_or_init(|| (source.into(), options.clone()));
        self
    }

    /// The C++ types of a kernel's parameters. For an `extern "C"` kernel, whose symbol does not
    /// tell them, the source is compiled once more, through the disk cache.
    ///
    /// # Errors
    /// Those of [`kernel`](Self::kernel), and [`Unsupported`](ErrorKind::Unsupported) for an
    /// `extern "C"` kernel that was loaded as compiled code.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let module = device.compile(r#"extern "C" __global__ void k(const short* x) {}"#)?;
    /// assert_eq!(module.param_types("k")?[0].to_string(), "*const i16");
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn param_types(&self, kernel: &str) -> Result<Vec<CType>> {
        if let Some(types) = &self.kernel_ref(kernel)?.info().types {
            return Ok(types.clone());
        }
        let unknown = || {
            let message = format!(
                "the types of `{kernel}` are unknown, since it is `extern \"C\"` and has no source"
            );
            Err(Error::new(ErrorKind::Unsupported, message)
                .with_remedy("generate bindings, or launch it untyped"))
        };
        self.probe(|probe| Ok(probe.params(&[kernel])?.concat())).unwrap_or_else(unknown)
    }

    /// Returns `None` if the module has no source.
    pub(crate) fn probe<T>(&self, ask: impl FnOnce(&Probe<'_>) -> T) -> Option<T> {
        let (source, options) = self.loaded.source.get()?;
        Some(ask(&Probe {
            source,
            options,
            compile: &|source, options| self.device.compile_image(source, options),
        }))
    }
}
