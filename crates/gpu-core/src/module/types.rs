//! The C++ types of a loaded module's kernels.

use std::cell::Cell;

use super::Probe;
use crate::value::c_type::CType;
use crate::{CompileOptions, Device, Error, ErrorKind, Module, Result};

impl Device {
    /// Like [`compile_with`](Self::compile_with), but the same compile also tells the
    /// [types](Module::param_types) of `kernel`. The module has one more kernel, which does nothing,
    /// and none of the options' instantiations.
    ///
    /// # Errors
    /// Also if `kernel` names no function, or several.
    #[doc(hidden)]
    pub fn compile_with_types_of(
        &self,
        kernel: &str,
        source: &str,
        options: &CompileOptions,
    ) -> Result<Module> {
        let loaded = Cell::new(None);
        let compile = |source: &str, options: &CompileOptions| {
            let image = self.run_compiler(options, |raw| raw.compile_to_load(source, options))?;
            // SAFETY: it is the compiler's own output, which by its contract runs nothing on loading.
            loaded.set(Some(unsafe { self.load(&image) }?));
            Ok(image)
        };
        let types = Probe { source, options, compile: &compile }.params(&[kernel])?.concat();
        let module = loaded.take().ok_or_else(|| Error::invalid("nothing was compiled"))?;
        module.loaded.probed.get_or_init(|| (kernel.into(), types));
        Ok(module.compiled_from(source, options))
    }
}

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
        if let Some((_, types)) = self.loaded.probed.get().filter(|(name, _)| name == kernel) {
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
            compile: &|source, options| {
                Probe::symbols_only(options, |it| self.device.compile_image(source, it))
            },
        }))
    }
}
