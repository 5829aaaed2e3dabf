//! The choice among fake backends, whose devices are independent CPU devices.

use gpu_core::{CompileOptions, DeviceInfo, Image};

use super::*;

struct Fake {
    name: &'static str,
    devices: Result<Vec<Result<Device>>>,
}

impl Backend for Fake {
    fn name(&self) -> &str {
        self.name
    }

    fn device_count(&self) -> Result<usize> {
        self.devices.clone().map(|devices| devices.len())
    }

    fn device_info(&self, ordinal: usize) -> Result<DeviceInfo> {
        Ok(DeviceInfo::new(self.name, ordinal, "fake"))
    }

    fn open(&self, ordinal: usize) -> Result<Device> {
        self.devices.clone()?.swap_remove(ordinal)
    }

    fn compile(&self, _: &str, _: &str, _: &CompileOptions) -> Result<Image> {
        Err(Error::unsupported("compiling"))
    }
}

fn with<const N: usize>(name: &'static str, devices: [Result<&Device>; N]) -> Arc<dyn Backend> {
    Arc::new(Fake { name, devices: Ok(devices.map(Result::<&_>::cloned).into()) })
}

fn failing(name: &'static str, error: Error) -> Arc<dyn Backend> {
    Arc::new(Fake { name, devices: Err(error) })
}

fn absent(name: &'static str) -> Arc<dyn Backend> {
    failing(name, Error::new(ErrorKind::NoDevice, format!("no {name} hardware")))
}

fn broken(cause: &str) -> Error {
    Error::new(ErrorKind::Unavailable, cause).with_code("BROKEN", 7).with_remedy("mend it")
}

fn devices<const N: usize>() -> [Device; N] {
    std::array::from_fn(|_| gpu_host::new_device().unwrap())
}

#[track_caller]
fn assert_refused(result: Result<Device>, kind: ErrorKind, causes: &[&str]) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(causes.iter().all(|cause| error.to_string().contains(cause)), "{error}");
    error
}

#[test]
fn the_default_is_the_first_gpu_that_opens() {
    let [first, second, cpu] = &devices();
    for (cuda, expected) in [
        (with("cuda", [Ok(first), Ok(second)]), first),
        (with("cuda", [Err(broken("busy")), Ok(first)]), first),
        (with("cuda", [Err(broken("busy"))]), second),
        (failing("cuda", broken("too old")), second),
        (absent("cuda"), second),
    ] {
        let backends = [cuda, with("hip", [Ok(second)]), with("host", [Ok(cpu)])];
        assert_eq!(default_among(&backends, "").unwrap(), *expected);
    }
}

#[test]
fn the_default_is_the_cpu_where_there_is_no_gpu() {
    let [cpu] = &devices();
    let backends = [absent("cuda"), with("hip", []), with("host", [Ok(cpu)])];
    assert_eq!(default_among(&backends, " ").unwrap(), *cpu);
}

#[test]
fn a_broken_gpu_is_an_error_and_never_the_cpu() {
    let [cpu] = &devices();
    let vanished = Error::new(ErrorKind::NoDevice, "fell off the bus");
    for (cuda, cause) in [
        (failing("cuda", broken("too old")), "cuda: too old"),
        (with("cuda", [Err(broken("busy"))]), "cuda:0: busy"),
        (with("cuda", [Err(vanished)]), "cuda:0: fell off the bus"),
    ] {
        let result = default_among(&[cuda, absent("hip"), with("host", [Ok(cpu)])], "");
        assert_refused(result, ErrorKind::Unavailable, &[cause, "STREAMEXEC_DEVICE=host"]);
    }
}

#[test]
fn one_vendors_failure_does_not_hide_the_others() {
    let backends = [failing("cuda", broken("too old")), with("hip", [Err(broken("busy"))])];
    let causes = ["cuda: too old", "hip:0: busy", "BROKEN (7)", "mend it"];
    assert_refused(default_among(&backends, ""), ErrorKind::Unavailable, &causes);
}

#[test]
fn with_no_gpu_and_no_cpu_backend_the_feature_is_named() {
    let causes = ["no cuda hardware", "`host` feature"];
    assert_refused(default_among(&[absent("cuda")], ""), ErrorKind::NoDevice, &causes);
}

#[test]
fn the_variable_wins_and_nothing_else_is_tried() {
    let [gpu, cpu] = &devices();
    let backends =
        [with("cuda", [Ok(gpu)]), failing("hip", broken("too old")), with("host", [Ok(cpu)])];
    assert_eq!(default_among(&backends, "host").unwrap(), *cpu);
    let causes = ["STREAMEXEC_DEVICE is \"hip\": too old"];
    let error = assert_refused(default_among(&backends, "hip"), ErrorKind::Unavailable, &causes);
    assert_eq!((error.code().unwrap().number, error.remedy()), (7, Some("mend it")));
}

#[test]
fn a_name_picks_its_device_however_it_is_typed() {
    let [first, second] = &devices();
    let backends = [with("cuda", [Err(broken("busy")), Ok(first), Ok(second)])];
    for (name, expected) in [("cuda", first), ("cuda:2", second), (" CUDA: 2\r\n", second)] {
        assert_eq!(named_among(&backends, name).unwrap(), *expected, "{name}");
    }
    assert_refused(named_among(&backends, "cuda:0"), ErrorKind::Unavailable, &["busy"]);
}

#[test]
fn a_name_that_picks_nothing_says_what_there_is() {
    let backends = [with("cuda", [Err(broken("busy")), Err(broken("busy"))]), absent("mine")];
    for name in ["", "gpu", "0", "cuda:", "cuda:-1", "cuda:first", "cuda:0:0"] {
        assert_refused(named_among(&backends, name), ErrorKind::InvalidArgument, &["cuda, mine"]);
    }
    assert_refused(named_among(&backends, "cuda:2"), ErrorKind::NoDevice, &["cuda:0, cuda:1"]);
    assert_refused(named_among(&backends, "mine"), ErrorKind::NoDevice, &["no mine hardware"]);
    assert_refused(named_among(&backends, "hip:0"), ErrorKind::Unsupported, &["`hip` feature"]);
}

#[test]
fn each_local_rank_gets_its_own_gpu_unless_one_is_named() {
    let [first, second, cpu] = &devices();
    let backends = [absent("cuda"), with("hip", [Ok(first), Ok(second)]), with("host", [Ok(cpu)])];
    for (setting, rank, expected) in [
        ("", 1, second),
        ("", 2, first),
        (" HIP", 1, second),
        ("hip:0", 1, first),
        ("host", 1, cpu),
        ("CPU", 1, cpu),
    ] {
        assert_eq!(local_among(&backends, setting, rank).unwrap(), *expected, "{setting} {rank}");
    }
}

#[test]
fn only_the_cpu_has_a_checking_device() {
    let [gpu, cpu] = &devices();
    let backends = [with("cuda", [Ok(gpu)]), with("host", [Ok(cpu)])];
    for name in ["host:check", " CPU: Check"] {
        assert!(local_among(&backends, name, 1).unwrap().info().is_checking, "{name}");
    }
    assert_refused(named_among(&backends, "cuda:check"), ErrorKind::InvalidArgument, &["BACKEND"]);
}
