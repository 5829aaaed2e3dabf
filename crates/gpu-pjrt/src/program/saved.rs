//! Saves a compiled program as bytes, and loads it again.
//!
//! A plug-in does not validate what it is given to load. So its bytes are wrapped with a checksum,
//! and with a description of the target that they were compiled for.

use gpu_core::{Error, ErrorKind, Result};
use prost::Message;

use super::Program;
use crate::Device;
use crate::calls::{args, list, with_kind};

/// Format 1 is this line, the BLAKE3 hash of the rest, and then a [`Saved`] as a protocol buffer.
const MAGIC: &[u8] = b"streamexec pjrt 1\n";

#[derive(Message)]
struct Saved {
    #[prost(string, tag = "1")]
    target: String,
    #[prost(bytes = "vec", tag = "2")]
    source_hash: Vec<u8>,
    #[prost(bytes = "vec", tag = "3")]
    code: Vec<u8>,
}

impl Program {
    /// Saves the program as bytes, which [`Device::deserialize`] loads without compiling again.
    ///
    /// # Errors
    /// The plug-in's error, such as `Unsupported` if it cannot save programs.
    #[doc(alias = "PJRT_Executable_Serialize")]
    pub fn serialize(&self) -> Result<Vec<u8>> {
        let args = args!(PJRT_Executable_Serialize_Args { executable: self.executable.raw() });
        // SAFETY: the executable is alive. The bytes live until their deleter is called, once.
        let code = unsafe {
            let made = self.device.calls().call("serialise the program", args)?;
            let code = list(made.serialized_bytes.cast(), made.serialized_bytes_size).to_vec();
            if let Some(delete) = made.serialized_executable_deleter {
                delete(made.serialized_executable);
            }
            code
        };
        let saved = Saved { target: self.device.target(), source_hash: self.source.into(), code };
        let body = saved.encode_to_vec();
        Ok([MAGIC, blake3::hash(&body).as_bytes(), &body].concat())
    }
}

impl Device {
    /// Loads a program that [`Program::serialize`] saved.
    ///
    /// # Errors
    /// `InvalidImage` if the bytes are damaged, or were saved for another kind of device or another
    /// version of the plug-in.
    ///
    /// # Safety
    /// The bytes hold machine code, and those checks cannot see every difference. Bytes that pass
    /// them must come from this very build of the plug-in, on a machine with the same processor.
    #[doc(alias = "PJRT_Executable_DeserializeAndLoad")]
    pub unsafe fn deserialize(&self, bytes: &[u8]) -> Result<Program> {
        let refuse = |problem: &str| {
            Error::new(ErrorKind::InvalidImage, format!("cannot load the program: {problem}"))
                .with_remedy("compile it again from its source")
        };
        let damaged = || refuse("the bytes are damaged or cut short");
        let rest =
            bytes.strip_prefix(MAGIC).ok_or_else(|| refuse("it is no serialised program"))?;
        let (hash, body) = rest.split_first_chunk::<32>().ok_or_else(damaged)?;
        let saved = (blake3::hash(body) == *hash).then(|| Saved::decode(body).ok());
        let Saved { target, source_hash, code } = saved.flatten().ok_or_else(damaged)?;
        let source = source_hash.try_into().map_err(|_| damaged())?;
        if target != self.target() {
            return Err(refuse(&format!("it is for {target}, not for {}", self.target())));
        }

        let options = self.compile_options();
        let args = args!(PJRT_Executable_DeserializeAndLoad_Args {
            client: self.client(),
            serialized_executable: code.as_ptr().cast(),
            serialized_executable_size: code.len(),
            overridden_serialized_compile_options: options.as_ptr().cast(),
            overridden_serialized_compile_options_size: options.len(),
        });
        // SAFETY: the caller guarantees that this plug-in made the code for this processor. The
        // code and the options outlive the call, and the routine's caller owns the returned
        // executable.
        let program = unsafe {
            let made = self.calls().call("load the program", args);
            made.map_err(with_kind(ErrorKind::InvalidImage))
                .and_then(|made| Program::new(*self, made.loaded_executable, source))
        };
        program.map_err(|error| error.on_device(self))
    }
}
