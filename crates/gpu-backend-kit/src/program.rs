//! One compilation. NVRTC and hipRTC have the same routines under different names.

use std::borrow::Cow;
use std::ffi::{CString, c_char, c_int};
use std::path::Path;
use std::ptr::{null, null_mut};

use crate::ResultCode;
use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};

type Text = *const c_char;

/// The routines that give the size and the bytes of one output.
type Output<P, Code> = (
    unsafe extern "C" fn(*mut P, *mut usize) -> Code,
    unsafe extern "C" fn(*mut P, *mut c_char) -> Code,
);

/// The routines of a run-time compiler with the interface of NVRTC. `P` is its opaque program type,
/// `Code` its result code, and `List` its type for an array of C strings.
///
/// A backend fills this in from its loaded library, and passes it to [`Job::run`].
///
/// ```
/// use std::ffi::c_char;
/// use gpu_backend_kit::{ResultCode, Rtc};
/// use gpu_core::ErrorKind;
///
/// enum AcmeProgram {}
/// type AcmeRtc = Rtc<AcmeProgram, u32, *const *const c_char>;
///
/// fn with_acmes_codes(routines: AcmeRtc) -> AcmeRtc {
///     let explain = |code| (code != 0).then(|| ResultCode::new("ACME_RTC", code, ErrorKind::Compile));
///     Rtc { name: "AcmeRTC", explain, ..routines }
/// }
/// ```
#[doc(alias = "nvrtcProgram", alias = "hiprtcProgram")]
#[derive(Debug)]
#[allow(missing_docs, reason = "each has the name of the vendor's routine")]
#[allow(clippy::type_complexity, reason = "they are the vendors' prototypes")]
pub struct Rtc<P, Code, List> {
    /// The compiler's name in messages.
    pub name: &'static str,
    /// What a code means, or `None` for success.
    pub explain: fn(Code) -> Option<ResultCode>,
    /// Gives a list the constness that the vendor declares.
    pub list: fn(*const Text) -> List,
    pub create: unsafe extern "C" fn(*mut *mut P, Text, Text, c_int, List, List) -> Code,
    pub destroy: unsafe extern "C" fn(*mut *mut P) -> Code,
    pub compile: unsafe extern "C" fn(*mut P, c_int, List) -> Code,
    pub log: Output<P, Code>,
    pub code: Output<P, Code>,
    pub add_name: Option<unsafe extern "C" fn(*mut P, Text) -> Code>,
    pub lowered_name: Option<unsafe extern "C" fn(*mut P, Text, *mut Text) -> Code>,
}

/// The inputs of one compilation.
///
/// ```
/// use gpu_backend_kit::{Job, common_flags, headers_for};
///
/// let options = gpu_core::CompileOptions::new().define("N", "4");
/// let mut job = Job::new("k.cu", "__global__ void k() {}");
/// job.headers = headers_for(&options, &[]);
/// job.flags = common_flags(vec!["--std=c++17".into()], &options, "acme");
/// assert_eq!(job.flags[1], b"-DN=4");
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Job<'a> {
    /// The source.
    pub source: &'a str,
    /// Its name in messages.
    pub name: &'a str,
    /// For a compiler that writes its inputs to files: the source's name there. The real names
    /// then go into `#line` directives.
    pub file: Option<&'a str>,
    /// The name and text of each header.
    pub headers: Vec<(&'a str, Cow<'a, str>)>,
    /// The command line.
    pub flags: Vec<Vec<u8>>,
    /// The templates to instantiate.
    pub instantiations: &'a [String],
}

struct Program<'a, P, Code, List> {
    rtc: &'a Rtc<P, Code, List>,
    source_name: &'a str,
    handle: *mut P,
}

impl<'a> Job<'a> {
    /// A compilation with no headers, flags or instantiations.
    pub fn new(name: &'a str, source: &'a str) -> Self {
        let (file, headers, flags, instantiations) = Default::default();
        Self { source, name, file, headers, flags, instantiations }
    }
}

impl Job<'_> {
    /// Compiles the source, and returns the code with the compiler's log and the symbols of the
    /// instantiated templates.
    ///
    /// # Errors
    /// [`Compile`](ErrorKind::Compile) with the log if the source does not compile or gives no code, and
    /// [`InvalidArgument`](ErrorKind::InvalidArgument) if a flag or a name contains a NUL.
    ///
    /// # Safety
    /// The routines are those of one loaded compiler. `list` returns the address that it is given,
    /// and `explain` returns `None` only for success.
    #[doc(alias = "nvrtcCompileProgram", alias = "hiprtcCompileProgram")]
    pub unsafe fn run<P, Code, List>(&self, rtc: &Rtc<P, Code, List>) -> Result<Image> {
        let flags = c_texts("a compiler option", &self.flags)?;
        let names = c_texts("a kernel name", self.instantiations)?;
        let program = self.create(rtc)?;
        let unsupported =
            || Error::unsupported(format_args!("with this {}, instantiating a template", rtc.name));
        for name in &names {
            let add = rtc.add_name.ok_or_else(unsupported)?;
            // SAFETY: the program is live, and the name is a C string.
            program.check(unsafe { add(program.handle, name.as_ptr()) }, "")?;
        }

        let flags = pointers(&flags);
        let (count, list) = (flags.len() as c_int, (rtc.list)(flags.as_ptr()));
        // SAFETY: the program is live, and there are as many C strings as it is told.
        let code = unsafe { (rtc.compile)(program.handle, count, list) };
        let log = program.read(rtc.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log).trim_end_matches('\0').to_owned();
        program.check(code, &log)?;

        let mut image = Image::new(program.read(rtc.code)?);
        if image.bytes.iter().all(|&byte| byte == 0) {
            let message = format!("{} made no code from {}\n{log}", rtc.name, self.name);
            return Err(Error::new(ErrorKind::Compile, message).with_remedy(
                "choose the target as an option, and pass no flag that changes the output",
            ));
        }
        image.log = log;

        for (name, text) in names.iter().zip(self.instantiations) {
            let (lower, mut symbol) = (rtc.lowered_name.ok_or_else(unsupported)?, null());
            // SAFETY: the program is live, and keeps the string that it points to until it is dropped.
            let symbol = unsafe {
                program.check(lower(program.handle, name.as_ptr(), &mut symbol), text)?;
                gpu_dylib::text(symbol)
            };
            image.instantiations.extend(symbol.map(|symbol| (text.clone(), symbol)));
        }
        Ok(image)
    }

    fn create<'a, P, Code, List>(
        &'a self,
        rtc: &'a Rtc<P, Code, List>,
    ) -> Result<Program<'a, P, Code, List>> {
        let source = self.c_source(self.name, self.source)?;
        let name = c_text("the file name", self.file.unwrap_or(self.name))?;
        let names = c_texts("a header name", self.headers.iter().map(|(name, _)| name))?;
        let texts = self.headers.iter().map(|(name, text)| self.c_source(name, text));
        let texts = texts.collect::<Result<Vec<_>>>()?;

        let (names, texts) = (pointers(&names), pointers(&texts));
        let (count, mut handle) = (names.len() as c_int, null_mut());
        let [name_list, text_list] = [&names, &texts].map(|list| (rtc.list)(list.as_ptr()));
        // SAFETY: all are C strings, which it copies, and both lists are as long as it is told.
        let code = unsafe {
            (rtc.create)(&mut handle, source.as_ptr(), name.as_ptr(), count, text_list, name_list)
        };
        let program = Program { rtc, source_name: self.name, handle };
        program.check(code, "").map(|()| program)
    }

    /// Source text without its byte-order mark. A compiler would stop at a NUL, and drop the rest
    /// in silence.
    fn c_source(&self, name: &str, text: &str) -> Result<CString> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).trim_end_matches('\0');
        let start = self.file.map_or_else(String::new, |_| line_directive(name));
        CString::new(start + text).map_err(|_| {
            let line = text.split('\0').next().unwrap_or_default().matches('\n').count() + 1;
            let message = format!("{name}({line}): the source holds a NUL character");
            Error::new(ErrorKind::Compile, message)
                .with_remedy("if the file is UTF-16, decode it first")
        })
    }
}

impl<P, Code, List> Program<'_, P, Code, List> {
    fn read(&self, (size, bytes): Output<P, Code>) -> Result<Vec<u8>> {
        let mut len = 0;
        // SAFETY: the program is live, and it writes one size.
        self.check(unsafe { size(self.handle, &mut len) }, "")?;
        let mut out = vec![0u8; len];
        if len > 0 {
            // SAFETY: it writes as many bytes as it said.
            self.check(unsafe { bytes(self.handle, out.as_mut_ptr().cast()) }, "")?;
        }
        Ok(out)
    }

    fn check(&self, code: Code, log: &str) -> Result<()> {
        let Some(meaning) = (self.rtc.explain)(code) else { return Ok(()) };
        let message = format!("{} cannot compile {}\n{log}", self.rtc.name, self.source_name);
        Err(meaning.annotate(Error::new(meaning.kind, message)))
    }
}

impl<P, Code, List> Drop for Program<'_, P, Code, List> {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the program is live, and this is its only owner.
            unsafe { (self.rtc.destroy)(&mut self.handle) };
        }
    }
}

/// Names the lines that follow. Octal escapes keep any name a name.
fn line_directive(name: &str) -> String {
    let escaped: String = name.bytes().map(|byte| format!("\\{byte:03o}")).collect();
    format!("#line 1 \"{escaped}\"\n")
}

fn pointers(strings: &[CString]) -> Vec<Text> {
    strings.iter().map(|string| string.as_ptr()).collect()
}

fn c_text(what: &str, text: impl AsRef<[u8]>) -> Result<CString> {
    CString::new(text.as_ref()).map_err(|_| {
        Error::new(ErrorKind::InvalidArgument, format!("{what} holds a NUL character"))
    })
}

fn c_texts(what: &str, texts: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Vec<CString>> {
    texts.into_iter().map(|text| c_text(what, text)).collect()
}

/// The backend's `own` flags, then the user's macros, include folders and flags for `backend`.
pub fn common_flags(own: Vec<String>, options: &CompileOptions, backend: &str) -> Vec<Vec<u8>> {
    let defines = options.defines.iter().map(|(name, value)| format!("-D{name}={value}"));
    let includes = options.include_dirs.iter().map(|folder| {
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        [b"-I", folder.as_os_str().as_encoded_bytes()].concat()
    });
    let flags = own.into_iter().chain(defines).map(String::into_bytes).chain(includes);
    flags.chain(options.flags_for(backend).map(Into::into)).collect()
}

/// Chooses between two attempts at one compilation: the second if it has succeeded.
///
/// # Errors
/// If both have failed, the one with fewer errors in its log, or the first on a tie.
pub fn with_fewer_errors(first: Error, second: Result<Image>) -> Result<Image> {
    let errors = |error: &Error| error.message().matches("error:").count();
    second.map_err(|second| if errors(&second) < errors(&first) { second } else { first })
}
