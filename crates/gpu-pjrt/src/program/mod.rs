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
use crate::calls::{args, list, with_kind};
use crate::handle::Owned;

/// A StableHLO program that has been compiled for one device. Several threads can run it at once.
///
/// Its arguments are one flat tuple of arrays, even if there is only one, and so are its results.
/// [`Executable::run`](gpu_exec::Executable::run) returns before the device has finished, so a
/// failure on the device is reported when a result is waited for or downloaded.
///
/// A failed run returns the donated buffers intact. The exception is a failure inside the plug-in's
/// own launch, after which using them may be an error.
///
/// ```ignore,standalone_crate
/// use gpu_pjrt::Executable;
///
/// # let path = std::env::var_os("STREAMEXEC_TEST_PLUGIN").unwrap();
/// # let device = unsafe { gpu_pjrt::Plugin::load(path, &[])? }.device(0)?;
/// let source = "func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {
///     %y = stablehlo.negate %x : tensor<2xi32>
///     return %y : tensor<2xi32>
/// }";
/// // SAFETY: the program has no custom call.
/// let saved = unsafe { device.compile(source)? }.serialize()?;
/// // SAFETY: the bytes come from this plug-in, on this machine.
/// let negate = unsafe { device.deserialize(&saved)? };
/// let [y] = negate.run(&device, (device.upload(&[1, -2], [2])?,))?.unpack()?;
/// assert_eq!(y.download::<i32>()?, [-1, 2]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "PJRT_LoadedExecutable")]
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
    /// # Errors
    /// `Compile`, with the plug-in's message, if the module is invalid. `Unsupported` if a
    /// parameter or a result is not an array of static shape and of a supported type.
    ///
    /// # Safety
    /// Every custom call in the program is sound for all arguments. A custom call can hold a kernel
    /// or name native code, and running the program needs no further `unsafe`.
    #[doc(alias = "PJRT_Client_Compile")]
    pub unsafe fn compile(&self, module: impl AsRef<[u8]>) -> Result<Program> {
        const FORMAT: &str = "mlir";
        let (module, options) = (module.as_ref(), self.compile_options());
        // MLIR's lexer ignores the text's length, and reads until it finds a NUL.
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
        // SAFETY: everything that the arguments point to outlives the call, and the routine's
        // caller owns the returned executable.
        let program = unsafe {
            let made = self.calls().call("compile the program", args);
            made.map_err(with_kind(ErrorKind::Compile))
                .and_then(|made| Program::new(*self, made.executable, blake3::hash(module).into()))
        };
        program.map_err(|error| error.on_device(self))
    }

    fn compile_options(&self) -> Vec<u8> {
        CompileOptions::for_device(self.id()).encode_to_vec()
    }

    /// Describes everything besides the source that compiled code depends on, as far as the plug-in
    /// reports it. Saved programs store this text, so its form must not change.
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
        // SAFETY: the caller transfers ownership of `raw`, which owns its list of devices. The
        // executable that `GetExecutable` returns belongs to that routine's caller.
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
