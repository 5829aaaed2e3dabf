//! Registering changes the whole process, so it has a test binary of its own.

use std::sync::Arc;

use streamexec::{Backend, CompileOptions, Device, DeviceInfo, Error, ErrorKind, Image, Result};

/// A backend with one device, which does not open.
struct Outside(&'static str);

impl Backend for Outside {
    fn name(&self) -> &str {
        self.0
    }

    fn device_count(&self) -> Result<usize> {
        Ok(1)
    }

    fn device_info(&self, ordinal: usize) -> Result<DeviceInfo> {
        Ok(DeviceInfo::new(self.0, ordinal, "outside"))
    }

    fn open(&self, ordinal: usize) -> Result<Device> {
        Err(Error::new(ErrorKind::Other, format!("{} was asked for {ordinal}", self.0)))
    }

    fn compile(&self, _: &str, _: &str, _: &CompileOptions) -> Result<Image> {
        Err(Error::unsupported("compiling"))
    }
}

#[test]
fn a_registered_backend_is_found_by_name_and_comes_between_the_gpus_and_the_cpu() {
    for name in ["first", "second"] {
        streamexec::register_backend(Arc::new(Outside(name))).unwrap();
    }
    for name in ["first", "", "a:b", "Upper"] {
        let error = streamexec::register_backend(Arc::new(Outside(name))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{name}");
    }
    assert_eq!(streamexec::device("second:0").unwrap_err().message(), "second was asked for 0");

    let backends = streamexec::backends();
    let names: Vec<_> = backends.iter().map(|backend| backend.name()).collect();
    let last = &["first", "second", "host"][..2 + usize::from(cfg!(feature = "host"))];
    assert!(names.ends_with(last), "{names:?}");
    assert_eq!(names[0] == "cuda", cfg!(feature = "cuda"));
}
