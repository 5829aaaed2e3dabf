//! From a program and a name to a kernel.

use anyhow::{Result, anyhow};
use streamexec::{Device, ErrorKind, Kernel, Module, ModuleSpec};

use crate::report::say;
use crate::source::{Source, why_missing};

pub fn build(
    device: &Device,
    Source { text, options }: &Source,
    name: &str,
) -> Result<(Module, Kernel)> {
    if !name.contains('<') {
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

pub fn load(device: &Device, code: &[u8], name: &str) -> Result<(Module, Kernel)> {
    // SAFETY: the user has asked to run this file's kernel, and so trusts its code.
    let spec = unsafe { ModuleSpec::new().image(code.to_vec()) };
    let module = device.load_spec(&spec)?;
    Ok((module.clone(), module.kernel(name)?))
}

fn find(module: &Module, name: &str) -> streamexec::Result<(Module, Kernel)> {
    let kernel = module.kernel(name)?;
    if !module.log().trim().is_empty() {
        say(module.log().trim_end());
    }
    Ok((module.clone(), kernel))
}
