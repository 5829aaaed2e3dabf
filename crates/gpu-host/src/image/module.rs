//! A loaded image.

use std::cell::UnsafeCell;
use std::collections::HashMap;
use std::mem::transmute;
use std::sync::Arc;

use gpu_core::{DevicePtr, Error, ErrorKind, KernelInfo, Result};

use super::binary::Binary;
use super::contents::{MARK, Variable};
use super::library::Library;
use super::{Checked, Contents, Lines, Target, ThreadArea};
use crate::memory::address_of;
use crate::run::{Attach, Entry, FindThreadLocals, Flush, flush_c_output};

pub(crate) struct Module {
    kernels: HashMap<String, Arc<Kernel>>,
    globals: HashMap<String, Global>,
    _library: Library,
}

/// Its functions can be called only while its module is loaded.
pub(crate) struct Kernel {
    symbol: String,
    pub(crate) info: KernelInfo,
    pub(crate) attach: Attach,
    pub(crate) entry: Entry,
    pub(crate) find_thread_locals: Option<FindThreadLocals>,
    pub(crate) thread_area: Option<ThreadArea>,
    /// Whether its threads jump to each other. Those of format 1 and checked ones call the scheduler.
    pub(crate) switches_inline: bool,
    /// Whether it waits at its `volatile` accesses, with hooks that need each thread to be a real call.
    pub(crate) is_lockstep: bool,
    /// Where those accesses are in the source.
    pub(crate) lines: Option<Arc<Lines>>,
    /// Sends on what it has printed, if it prints.
    pub(crate) flush: Option<Flush>,
    pub(crate) checks: Option<Arc<Checked>>,
}

struct Global {
    address: DevicePtr,
    len: usize,
    /// Stands in for a `const` variable, which cannot be written where it lies.
    _copy: Vec<UnsafeCell<Aligned>>,
}

#[repr(C, align(64))]
struct Aligned([u8; 64]);

impl Module {
    /// # Safety
    /// The image is a compiler's whole and unchanged output.
    pub(crate) unsafe fn load(image: &[u8], is_checked: bool) -> Result<Self> {
        Target::check_platform()?;
        let refusal = |cause: String| {
            Error::new(ErrorKind::InvalidImage, format!("the host cannot load the image: {cause}"))
        };
        let contents = Contents::read(image).map_err(|cause| {
            refusal(cause).with_remedy("compile the source for the target `host`")
        })?;
        if contents.target > Target::best() {
            let needs = if contents.target == Target::Avx2 { "AVX2" } else { "AVX-512" };
            return Err(refusal(format!("it needs {needs}, which this processor lacks"))
                .with_remedy("compile the source for the target `host:baseline`"));
        }
        if contents.is_checked != is_checked {
            let cause = match is_checked {
                true => "it was compiled without checks, and this device checks kernels",
                false => "it was compiled with checks, and this device has none",
            };
            return Err(refusal(cause.into()).with_remedy("compile the source on this device"));
        }
        // SAFETY: `Contents::read` found that it runs no code.
        let library = unsafe { Library::load(image) }.map_err(refusal)?;
        let base = library.address_of(MARK).map_err(refusal)?.wrapping_sub(contents.mark as usize);
        let at = |address: u64| base.wrapping_add(address as usize);
        let lines = (is_checked || contents.kernels.iter().any(|kernel| kernel.is_lockstep))
            .then(|| Binary::parse(image).map(|it| Arc::new(Lines::new(&it, base.addr() as u64))));
        let lines = lines.transpose().map_err(refusal)?;
        // SAFETY: the image is loaded there, and its kernels are called only while it is.
        let read_checks = |lines| unsafe { Checked::read(image, base, lines) }.map(Arc::new);
        let checks = lines.clone().filter(|_| is_checked).map(read_checks);
        let checks = checks.transpose().map_err(refusal)?;
        let find_thread_locals = contents.find_thread_locals.map(|address| {
            // SAFETY: `compile::assembly` defines the function with this type.
            unsafe { transmute::<*const u8, FindThreadLocals>(at(address)) }
        });
        let flush = contents.flush.map_or(flush_c_output as Flush, |address| {
            // SAFETY: `windows.h` defines the function with this type.
            unsafe { transmute::<*const u8, Flush>(at(address)) }
        });
        let kernels = contents.kernels.into_iter().map(|kernel| {
            // SAFETY: the headers define both functions with this type.
            let [attach, entry] = [contents.attach, kernel.entry]
                .map(|address| unsafe { transmute::<*const u8, Entry>(at(address)) });
            let loaded = Kernel {
                symbol: kernel.symbol.clone(),
                info: kernel.info,
                attach,
                entry,
                find_thread_locals,
                thread_area: contents.thread_area,
                switches_inline: contents.version >= 2 && !is_checked,
                is_lockstep: kernel.is_lockstep,
                lines: lines.clone(),
                flush: contents.prints.then_some(flush),
                checks: checks.clone(),
            };
            (kernel.symbol, Arc::new(loaded))
        });
        let globals = contents.variables.into_iter().map(|variable| {
            // SAFETY: the variable lies within a section of the loaded library.
            let global = unsafe { Global::new(&variable, at(variable.address)) };
            (variable.symbol, global)
        });
        Ok(Self { kernels: kernels.collect(), globals: globals.collect(), _library: library })
    }

    /// The kernels' symbols and the variables'.
    pub(crate) fn symbols(&self) -> (Vec<String>, Vec<String>) {
        (self.kernels.keys().cloned().collect(), self.globals.keys().cloned().collect())
    }

    pub(crate) fn kernel(&self, symbol: &str) -> Result<&Arc<Kernel>> {
        self.kernels.get(symbol).ok_or_else(|| missing("kernel", symbol))
    }

    pub(crate) fn global(&self, symbol: &str) -> Result<(DevicePtr, usize)> {
        let global = self.globals.get(symbol).ok_or_else(|| missing("variable", symbol))?;
        Ok((global.address, global.len))
    }
}

impl Kernel {
    /// Its name in the source.
    pub(crate) fn name(&self) -> String {
        source_name(&self.symbol)
    }
}

pub(super) fn source_name(symbol: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_return_type().no_params();
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol));
    let name = parsed.and_then(|parsed| parsed.ok()?.demangle_with_options(&options).ok());
    name.unwrap_or_else(|| symbol.to_owned())
}

impl Global {
    /// # Safety
    /// The variable's bytes can be read at `place`.
    unsafe fn new(variable: &Variable, place: *const u8) -> Self {
        let len = variable.len;
        if variable.is_writable {
            return Self { address: address_of(place), len, _copy: Vec::new() };
        }
        let mut copy =
            Vec::<UnsafeCell<Aligned>>::with_capacity(len.div_ceil(size_of::<Aligned>()));
        // SAFETY: the vector has the room, and the caller vouches for the source.
        unsafe { place.copy_to_nonoverlapping(copy.as_mut_ptr().cast(), len) };
        Self { address: address_of(copy.as_mut_ptr()), len, _copy: copy }
    }
}

fn missing(what: &str, symbol: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("the module has no {what} `{symbol}`"))
}
