//! One run of NVRTC.

use std::borrow::Cow;
use std::ffi::{CString, c_char, c_int};
use std::ptr::{null, null_mut};

use cuda_driver_sys::nvrtc::{Nvrtc, nvrtcProgram, nvrtcResult};
use gpu_core::{Error, ErrorKind, Image, Result};

/// Everything that NVRTC is given.
pub(super) struct Job<'a> {
    pub source: &'a str,
    pub name: &'a str,
    pub headers: Vec<(&'a str, Cow<'a, str>)>,
    pub flags: Vec<CString>,
    pub instantiations: &'a [String],
    pub ptx: bool,
}

struct Program<'a> {
    nvrtc: &'a Nvrtc,
    handle: nvrtcProgram,
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is live, and this is its only owner.
        unsafe { (self.nvrtc.nvrtcDestroyProgram)(&mut self.handle) };
    }
}

type GetSize = unsafe extern "C" fn(nvrtcProgram, *mut usize) -> nvrtcResult;
type GetBytes = unsafe extern "C" fn(nvrtcProgram, *mut c_char) -> nvrtcResult;

impl Job<'_> {
    pub fn run(&self, nvrtc: &Nvrtc) -> Result<Image> {
        let program = self.create(nvrtc)?;
        let names = self.instantiations.iter().map(|name| c_text("a kernel name", name.as_str()));
        let names = names.collect::<Result<Vec<_>>>()?;
        let unsupported = |_| Error::unsupported("with this NVRTC, instantiating a template");
        for name in &names {
            let add = nvrtc.nvrtcAddNameExpression().map_err(unsupported)?;
            // SAFETY: the program is live, and the name is a C string.
            self.check(unsafe { add(program.handle, name.as_ptr()) }, "")?;
        }

        let flags = pointers(&self.flags);
        // SAFETY: the program is live, and there are as many C strings as it is told.
        let code = unsafe {
            (nvrtc.nvrtcCompileProgram)(program.handle, flags.len() as c_int, flags.as_ptr())
        };
        let log = self.read(&program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog);
        let log =
            String::from_utf8_lossy(&log.unwrap_or_default()).trim_end_matches('\0').to_owned();
        self.check(code, &log)?;

        let mut image = Image::new(if self.ptx {
            let mut text = self.read(&program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)?;
            text.pop_if(|last| *last == 0);
            text
        } else {
            self.read(&program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)?
        });
        if image.bytes.is_empty() {
            let message = format!("NVRTC made no code from {}\n{log}", self.name);
            return Err(Error::new(ErrorKind::Compile, message).with_remedy(
                "choose the target as an option, and pass no flag that changes the output",
            ));
        }
        image.log = log;

        for (name, text) in names.iter().zip(self.instantiations) {
            let (lower, mut symbol) = (nvrtc.nvrtcGetLoweredName().map_err(unsupported)?, null());
            // SAFETY: the program is live, and keeps the string that it points to until it is dropped.
            let symbol = unsafe {
                self.check(lower(program.handle, name.as_ptr(), &mut symbol), text)?;
                gpu_dylib::text(symbol)
            };
            image.instantiations.extend(symbol.map(|symbol| (text.clone(), symbol)));
        }
        Ok(image)
    }

    fn create<'a>(&self, nvrtc: &'a Nvrtc) -> Result<Program<'a>> {
        let (source, name) =
            (c_source(self.name, self.source)?, c_text("the file name", self.name)?);
        let (mut names, mut texts) = (Vec::new(), Vec::new());
        for (name, text) in &self.headers {
            names.push(c_text("a header name", *name)?);
            texts.push(c_source(name, text)?);
        }
        let (count, mut handle) = (names.len() as c_int, null_mut());
        let (names, texts) = (pointers(&names), pointers(&texts));
        // SAFETY: all are C strings, which it copies, and both lists are as long as it is told.
        let code = unsafe {
            let create = nvrtc.nvrtcCreateProgram;
            create(
                &mut handle,
                source.as_ptr(),
                name.as_ptr(),
                count,
                texts.as_ptr(),
                names.as_ptr(),
            )
        };
        self.check(code, "").map(|()| Program { nvrtc, handle })
    }

    fn read(&self, program: &Program<'_>, size: GetSize, bytes: GetBytes) -> Result<Vec<u8>> {
        let mut len = 0;
        // SAFETY: the program is live, and it writes one size.
        self.check(unsafe { size(program.handle, &mut len) }, "")?;
        let mut out = vec![0u8; len];
        if len > 0 {
            // SAFETY: it writes as many bytes as it said.
            self.check(unsafe { bytes(program.handle, out.as_mut_ptr().cast()) }, "")?;
        }
        Ok(out)
    }

    fn check(&self, code: nvrtcResult, log: &str) -> Result<()> {
        let kind = match code {
            nvrtcResult::NVRTC_SUCCESS => return Ok(()),
            nvrtcResult::NVRTC_ERROR_INVALID_OPTION => ErrorKind::InvalidArgument,
            nvrtcResult::NVRTC_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            _ => ErrorKind::Compile,
        };
        Err(Error::new(kind, format!("NVRTC cannot compile {}\n{log}", self.name))
            .with_code(code.name().unwrap_or("an unknown NVRTC error"), code.0.into()))
    }
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).collect()
}

pub(super) fn c_text(what: &str, text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).map_err(|_| {
        Error::new(ErrorKind::InvalidArgument, format!("{what} holds a NUL character"))
    })
}

/// Source text without its byte-order mark. NVRTC would stop at a NUL, and drop the rest in silence.
fn c_source(name: &str, text: &str) -> Result<CString> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).trim_end_matches('\0');
    CString::new(text).map_err(|error| {
        let line = text[..error.nul_position()].matches('\n').count() + 1;
        Error::new(ErrorKind::Compile, format!("{name}({line}): the source holds a NUL character"))
            .with_remedy("if the file is UTF-16, decode it first")
    })
}
