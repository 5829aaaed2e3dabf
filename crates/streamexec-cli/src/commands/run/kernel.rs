//! From a program and a name to a module that has that kernel.

use anyhow::{Result, anyhow};
use streamexec::{Device, ErrorKind, Module, ModuleSpec};

use crate::report::say;
use crate::source::{Source, why_missing};

pub fn build(device: &Device, Source { text, options }: &Source, name: &str) -> Result<Module> {
    if !name.contains('<') {
        // The symbol of an `extern "C"` kernel does not tell its types, so the compile is asked for
        // them. If that fails, the plain compile below says why in the source's own terms.
        if text.contains("\"C\"")
            && options.instantiations.is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && let Ok(module) = device.compile_with_types_of(name, text, options)
            && let Ok(module) = find(&module, name)
        {
            return Ok(module);
        }
        let module = device.compile_with(text, options)?;
        return find(&module, name).map_err(|error| {
            match why_missing(text, options, name).filter(|_| error.kind() == ErrorKind::NotFound) {
                Some(help) => anyhow!("{error}\n  help: {help}\n{}", module.log().trim_end()),
                None => error.into(),
            }
        });
    }
    match device.compile_with(text, &options.clone().instantiate(name)) {
        Ok(module) => Ok(find(&module, name)?),
        // Compiling without the instantiation shows whether the source or the kernel's name is at
        // fault.
        Err(error) if error.kind() == ErrorKind::Compile => {
            let module = device.compile_with(text, options)?;
            find(&module, name).map_err(|_| {
                let others = match module.kernel_names().join(", ") {
                    names if names.is_empty() => names,
                    names => format!("\n  the source's other kernels: {names}"),
                };
                anyhow!("cannot instantiate `{name}`: {error}{others}")
            })
        }
        Err(error) => Err(error.into()),
    }
}

pub fn load(device: &Device, code: &[u8], name: &str) -> Result<Module> {
    // SAFETY: the user has asked to run this file's kernel, and so trusts its code.
    let spec = unsafe { ModuleSpec::new().image(code.to_vec()) };
    let module = device.load_spec(&spec)?;
    module.kernel_ref(name)?;
    Ok(module)
}

fn find(module: &Module, name: &str) -> streamexec::Result<Module> {
    module.kernel_ref(name)?;
    if !module.log().trim().is_empty() {
        say(module.log().trim_end());
    }
    Ok(module.clone())
}
