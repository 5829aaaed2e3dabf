//! No module loads on this system, so nothing here is ever called.

pub(in crate::run) enum Mapping {}

impl Mapping {
    pub(in crate::run) fn new(_: usize) -> Option<Self> {
        None
    }

    pub(in crate::run) fn start(&self) -> *mut u8 {
        match *self {}
    }

    pub(in crate::run) unsafe fn forbid(&self, _: usize, _: usize) -> bool {
        match *self {}
    }
}

pub(in crate::run) fn page_size() -> usize {
    4096
}

pub(in crate::run) fn max_mappings() -> usize {
    0
}

pub(in crate::run) unsafe fn set_thread_locals(_: *mut u8) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

pub(crate) extern "C" fn flush_c_output() {}
