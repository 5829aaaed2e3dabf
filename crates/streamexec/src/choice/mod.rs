//! Chooses a device, by name or by default.

#[cfg(test)]
#[cfg(feature = "host")]
mod tests;

use std::sync::Arc;

use gpu_core::{Backend, Device, Error, ErrorKind, Result};

use crate::registry::{BUILT_IN, HOST, backends};

const VARIABLE: &str = "STREAMEXEC_DEVICE";

/// Opens the device that `STREAMEXEC_DEVICE` names, or else the best one there is.
///
/// The variable takes the names that [`device`] does, and counts as unset if it is empty. Without
/// it, the choice is the first GPU that opens, in the order of [`backends`]. It is the CPU only on a
/// machine with no GPU.
///
/// # Errors
/// If there are GPUs but none opens, the error gives the cause for each. The CPU is not used then,
/// so that a program meant for a GPU never silently runs a hundred times slower.
///
/// ```
/// # if cfg!(not(feature = "host")) { return Ok(()); }
/// let device = streamexec::default_device()?;
/// println!("running on {}: {}", device.info(), device.info().name);
/// # Ok::<(), streamexec::Error>(())
/// ```
pub fn default_device() -> Result<Device> {
    let setting = std::env::var_os(VARIABLE).unwrap_or_default();
    default_among(&backends(), &setting.to_string_lossy())
}

/// Opens a device by name: `cuda:1`, `hip:0`, `host` or `cpu`, or `cuda` for that backend's first
/// device that opens. Case and surrounding spaces do not matter.
///
/// `host:check` opens a new checking device each time, which stops a kernel at its first stray
/// access. With that in `STREAMEXEC_DEVICE`, a library's own tests check its kernels.
///
/// ```
/// # if cfg!(not(feature = "host")) { return Ok(()); }
/// let cpu = streamexec::device("host")?;
/// assert_eq!(cpu.info().to_string(), "host:0");
/// # Ok::<(), streamexec::Error>(())
/// ```
///
/// # Errors
/// [`InvalidArgument`](ErrorKind::InvalidArgument) if the text names no backend or its number is
/// malformed, [`Unsupported`](ErrorKind::Unsupported) if the backend's feature is off,
/// [`NoDevice`](ErrorKind::NoDevice) if the machine has no such device, and otherwise the reason
/// that it does not open.
#[doc(alias("cuDeviceGet", "cudaSetDevice", "hipSetDevice"))]
pub fn device(name: &str) -> Result<Device> {
    named_among(&backends(), name)
}

/// Like [`default_device`], for one of several processes on a machine: it opens GPU number
/// `local_rank`, modulo the number of GPUs.
///
/// If `STREAMEXEC_DEVICE` names one device, such as `cuda:1`, that device is used whatever the
/// rank.
///
/// ```
/// # if cfg!(not(feature = "host")) { return Ok(()); }
/// let rank = std::env::var("LOCAL_RANK").map_or(0, |rank| rank.parse().unwrap());
/// println!("rank {rank} runs on {}", streamexec::local_device(rank)?.info());
/// # Ok::<(), streamexec::Error>(())
/// ```
///
/// # Errors
/// Those of [`default_device`], or the reason that this rank's GPU does not open.
pub fn local_device(local_rank: usize) -> Result<Device> {
    let setting = std::env::var_os(VARIABLE).unwrap_or_default();
    local_among(&backends(), &setting.to_string_lossy(), local_rank)
}

fn local_among(backends: &[Arc<dyn Backend>], setting: &str, local_rank: usize) -> Result<Device> {
    let mut chosen = backends.iter().filter(|backend| match setting.trim() {
        "" => backend.name() != HOST,
        name => backend.name().eq_ignore_ascii_case(name),
    });
    match chosen.find_map(|backend| Some((backend, count(&**backend).ok()?))) {
        Some((backend, count)) => backend.open(local_rank % count),
        None => default_among(backends, setting),
    }
}

fn default_among(backends: &[Arc<dyn Backend>], setting: &str) -> Result<Device> {
    if !setting.trim().is_empty() {
        return named_among(backends, setting).map_err(|error| {
            let message = format!("{VARIABLE} is {setting:?}: {}", error.message());
            error.with_message(message)
        });
    }
    let (cpu, gpus): (Vec<_>, Vec<_>) = backends.iter().partition(|backend| backend.name() == HOST);
    let (mut absent, mut broken) = (Vec::new(), Vec::new());
    for backend in gpus {
        match count(&**backend) {
            Ok(count) => match first_that_opens(&**backend, count) {
                Ok(device) => return Ok(device),
                Err(failures) => broken.extend(failures),
            },
            Err(error) if error.kind() == ErrorKind::NoDevice => {
                absent.push((backend.name().into(), error));
            }
            Err(error) => broken.push((backend.name().into(), error)),
        }
    }
    match (cpu.first(), broken.is_empty()) {
        (Some(cpu), true) => cpu.open(0),
        (None, true) => {
            let message = listing("there is no GPU, and the CPU backend is not built in", &absent);
            Err(Error::new(ErrorKind::NoDevice, message).with_remedy(enable(HOST)))
        }
        (cpu, false) => {
            let error = unusable("a GPU is present, but cannot be used", &broken);
            Err(match cpu {
                Some(_) => error.with_remedy(format!("to use the CPU, set {VARIABLE}={HOST}")),
                None => error,
            })
        }
    }
}

fn named_among(backends: &[Arc<dyn Backend>], text: &str) -> Result<Device> {
    let malformed = || {
        let names: Vec<_> = backends.iter().map(|backend| backend.name()).collect();
        Error::new(ErrorKind::InvalidArgument, format!("{text:?} is not a device")).with_remedy(
            format!("write BACKEND or BACKEND:NUMBER; the backends are: {}", names.join(", ")),
        )
    };
    let is_checking =
        text.split_once(':').is_some_and(|(_, it)| it.trim().eq_ignore_ascii_case("check"));
    let (name, ordinal) = match text.split_once(':') {
        Some((name, _)) if is_checking => (name, None),
        Some((name, number)) => (name, Some(number.trim().parse().map_err(|_| malformed())?)),
        None => (text, None),
    };
    let name = name.trim().to_ascii_lowercase();
    let name = if name == "cpu" { HOST.to_owned() } else { name };
    let Some(backend) = backends.iter().find(|backend| backend.name() == name) else {
        if !BUILT_IN.contains(&name.as_str()) {
            return Err(malformed());
        }
        let message = format!("this program was built without the `{name}` backend");
        return Err(Error::new(ErrorKind::Unsupported, message).with_remedy(enable(&name)));
    };
    match (is_checking, &*name) {
        #[cfg(feature = "host")]
        (true, HOST) => return gpu_host::HostOptions::new().check(true).open(),
        (true, _) => return Err(malformed()),
        (false, _) => {}
    }
    let count = count(&**backend)?;
    match ordinal {
        Some(ordinal) if ordinal < count => backend.open(ordinal),
        Some(ordinal) => {
            let there: Vec<_> = (0..count).map(|ordinal| format!("{name}:{ordinal}")).collect();
            let message = format!("there is no {name}:{ordinal}, only {}", there.join(", "));
            Err(Error::new(ErrorKind::NoDevice, message))
        }
        None => first_that_opens(&**backend, count)
            .map_err(|failures| unusable(&format!("no {name} device can be used"), &failures)),
    }
}

/// What was tried, such as `cuda` or `cuda:1`, and why it failed.
type Failure = (String, Error);

/// The number of devices, which is never zero. A third-party backend may return zero in place of a
/// `NoDevice` error.
fn count(backend: &dyn Backend) -> Result<usize> {
    match backend.device_count()? {
        0 => Err(Error::new(ErrorKind::NoDevice, format!("there is no {} device", backend.name()))),
        count => Ok(count),
    }
}

fn first_that_opens(backend: &dyn Backend, count: usize) -> Result<Device, Vec<Failure>> {
    let mut failures = Vec::new();
    for ordinal in 0..count {
        match backend.open(ordinal) {
            Ok(device) => return Ok(device),
            Err(error) => failures.push((format!("{}:{ordinal}", backend.name()), error)),
        }
    }
    Err(failures)
}

/// An error that lists every failure, and has the first one's kind and that one as its source.
///
/// Two kinds are replaced. To callers `NoDevice` means that there is no hardware, and
/// `InvalidArgument` that the name is wrong, and neither is true here.
fn unusable(headline: &str, failures: &[Failure]) -> Error {
    let kind = match failures.first().map(|(_, error)| error.kind()) {
        None | Some(ErrorKind::NoDevice | ErrorKind::InvalidArgument) => ErrorKind::Unavailable,
        Some(kind) => kind,
    };
    let error = Error::new(kind, listing(headline, failures));
    match failures.first() {
        Some((_, first)) => error.with_source(first.clone()),
        None => error,
    }
}

fn listing(headline: &str, failures: &[Failure]) -> String {
    failures.iter().fold(headline.to_owned(), |text, (what, error)| {
        format!("{text}\n  {what}: {}", error.to_string().replace('\n', "\n  "))
    })
}

fn enable(feature: &str) -> String {
    format!("turn on the `{feature}` feature of the streamexec crate")
}
