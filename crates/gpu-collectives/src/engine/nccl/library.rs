//! The process's NCCL or RCCL.

use std::ptr::null_mut;
use std::sync::OnceLock;

use gpu_core::{Device, Error, ErrorKind, Result};
use gpu_dylib::{Environment, Library as File, Search};
use nccl_sys::{Nccl, ncclResult_t};

const OLDEST: i32 = 21800;

pub(super) struct Library {
    name: &'static str,
    pub(super) table: Nccl,
}

impl Library {
    pub(super) fn of(device: &Device) -> Result<&'static Self> {
        static LOADED: [OnceLock<Result<Library>>; 2] = [const { OnceLock::new() }; 2];
        let (slot, name, search): (_, _, fn(&Environment) -> Search) = match &*device.info().backend
        {
            "cuda" => (&LOADED[0], "NCCL", nccl_sys::search_nccl),
            "hip" => (&LOADED[1], "RCCL", nccl_sys::search_rccl),
            other => {
                return Err(Error::unsupported(format!("joining `{other}` devices by an id"))
                    .with_remedy("ids are NCCL's and RCCL's; start ranks on the CPU with mpirun"));
            }
        };
        let load = || Self::load(name, &search(&Environment::current()));
        slot.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    fn load(name: &'static str, search: &Search) -> Result<Self> {
        let table = search.find(|file| -> Result<_, Box<dyn std::error::Error>> {
            let mut version = 0;
            // SAFETY: whatever has the library's name is trusted to be it. The call writes an integer.
            let table = unsafe {
                let table = Nccl::from_library(File::open(file)?)?;
                (table.ncclGetVersion)(&mut version);
                table
            };
            if version >= OLDEST { Ok(table) } else { Err("it is older than 2.18".into()) }
        });
        table.map(|table| Self { name, table }).map_err(|missing| {
            Error::new(ErrorKind::Unavailable, missing.to_string())
                .with_remedy(format!("install {name}, or name it in STREAMEXEC_{name}_LIBRARY"))
        })
    }

    /// Whether the call has finished, or else goes on in the background.
    pub(super) fn check(&self, code: ncclResult_t, what: &str) -> Result<bool> {
        if let ncclResult_t::ncclSuccess | ncclResult_t::ncclInProgress = code {
            return Ok(code == ncclResult_t::ncclSuccess);
        }
        // SAFETY: both give a string that lasts, and the second makes no use of its communicator.
        let [cause, detail] = unsafe {
            [(self.table.ncclGetErrorString)(code), (self.table.ncclGetLastError)(null_mut())]
                .map(|text| gpu_dylib::text(text).unwrap_or_default())
        };
        let message = format!("{} failed {what}: {cause}\n  {detail}", self.name);
        Err(Error::new(ErrorKind::Other, message)
            .with_code(code.name().unwrap_or("?"), code.0.into()))
    }
}
