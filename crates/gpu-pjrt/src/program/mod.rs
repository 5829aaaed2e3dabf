//! Compiled programs.

mod execute;
mod interface;
mod messages;
mod saved;

use std::fmt;

use gpu_core::{ErrorKind, Result};
use gpu_exec::Fingerprint;
use interface::Interface;
use messages::CompileOptions;
use pjrt_sys::{PJRT_Executable, PJRT_LoadedExecutable, PJRT_Program};
use prost::Message;

use crate::Device;
use crate::calls::{args, blame, list};
use crate::handle::Owned;

/// A program that is compiled for one device. Several threads can run it at once.
///
/// Its arguments and its results are each one flat tuple of arrays, even where there is only one.
/// Runs go through [`Executable`](gpu_exec::Executable), and return before the device has finished,
/// so a failure on the device is reported by the results. A donated buffer comes back intact from
/// any error but one of the plug-in's own during the launch, after which its use may be an error.
pub struct Program {
    loaded: Owned<PJRT_LoadedExecutable>,
    executable: Owned<PJRT_Executable>,
    device: Device,
    interface: Interface,
    /// The hash of what it was compiled from.
    source: [u8; 32],
    fingerprint: Fingerprint,
}

impl Device {
    /// Compiles the function `main` of a StableHLO module, given as text or as MLIR bytecode.
    ///
    /// # Safety
    /// Whatever the program does outside StableHLO's own operations is sound for all arguments. A
    /// custom call can hold a kernel or name native code, and running the program is safe.
    pub unsafe fn compile(&self, module: impl AsRef<[u8]>) -> Result<Program> {
        const FORMAT: &str = "mlir";
        let (module, options) = (module.as_ref(), self.compile_options());
        // MLIR's lexer stops at a zero after the text, rather than at its length.
        let mut code = [module, b"\0"].concat();
        let program = args!(PJRT_Program {
            struct_size: PJRT_Program::STRUCT_SIZE,
            code: code.as_mut_ptr().cast(),
            code_size: module.len(),
            format: FORMAT.as_ptr().cast(),
            format_size: FORMAT.len(),
        });
        let args = args!(PJRT_Client_Compile_Args {
            client: self.client(),
            program: &raw const program,
            compile_options: options.as_ptr().cast(),
            compile_options_size: options.len(),
        });
        // SAFETY: all that the arguments point to outlives the call, and the executable is ours.
        let program = unsafe {
            let made = self.calls().call("compile the program", args);
            made.map_err(blame(ErrorKind::Compile))
                .and_then(|made| Program::new(*self, made.executable, blake3::hash(module).into()))
        };
        program.map_err(|error| error.on_device(self))
    }

    fn compile_options(&self) -> Vec<u8> {
        CompileOptions::for_device(self.id()).encode_to_vec()
    }

    /// Names all that compiled code depends on besides its source, as far as the plug-in tells it.
    fn target(&self) -> String {
        let plugin = self.plugin();
        let (platform, version) = (plugin.platform(), plugin.platform_version());
        format!("{} of {platform} ({version}) with PJRT API {}", self.kind(), plugin.api_version())
    }
}

impl Program {
    /// # Safety
    /// `raw` is an executable of the device's client that nothing else destroys.
    unsafe fn new(
        device: Device,
        raw: *mut PJRT_LoadedExecutable,
        source: [u8; 32],
    ) -> Result<Self> {
        const WHAT: &str = "inspect the compiled program";
        let calls = device.calls();
        // SAFETY: the caller hands `raw` over. It owns its list of devices, and the second executable
        // is ours.
        let (loaded, executable, is_here) = unsafe {
            let loaded = Owned::new(calls, raw)?;
            let inner = args!(PJRT_LoadedExecutable_GetExecutable_Args { loaded_executable: raw });
            let executable = Owned::new(calls, calls.call(WHAT, inner)?.executable)?;
            let on = args!(PJRT_LoadedExecutable_AddressableDevices_Args { executable: raw });
            let on = calls.call(WHAT, on)?;
            let devices = list(on.addressable_devices, on.num_addressable_devices);
            (loaded, executable, devices == [device.raw()])
        };
        if !is_here {
            return Err(gpu_core::Error::unsupported("a program for several devices, or another"));
        }
        let interface = Interface::read(calls, &executable)?;
        let fingerprint =
            Fingerprint::of(&interface.signature, [&source[..], device.target().as_bytes()]);
        Ok(Self { loaded, executable, device, interface, source, fingerprint })
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.device
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({} on {})", self.interface.signature, self.device)
    }
}
