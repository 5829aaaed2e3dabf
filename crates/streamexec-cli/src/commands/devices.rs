//! `streamexec devices`.

use std::fmt;

use anyhow::Result;
use serde::Serialize;
use streamexec::math::{Fft, Matmul};
use streamexec::{Backend, DeviceInfo, Error, ErrorKind};

use crate::report;

#[derive(Debug, clap::Args)]
#[command(after_help = "With --plugin PATH, it lists the devices of that PJRT plug-in instead.")]
pub struct Devices {
    /// Print JSON, for programs
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub fn execute(self) -> Result<()> {
        let default = streamexec::default_device();
        let survey = Survey {
            default: default.as_ref().ok().map(|device| device.info().to_string()),
            default_error: default.as_ref().err().map(ToString::to_string),
            backends: streamexec::backends().iter().map(|backend| survey(&**backend)).collect(),
        };
        if self.json {
            report::print(&(serde_json::to_string_pretty(&survey)? + "\n"))
        } else {
            report::print(&survey.to_string())
        }
    }
}

#[derive(Serialize)]
struct Survey {
    default: Option<String>,
    default_error: Option<String>,
    backends: Vec<BackendEntry>,
}

#[derive(Serialize)]
struct BackendEntry {
    name: String,
    status: Status,
    error: Option<String>,
    devices: Vec<DeviceEntry>,
    components: Vec<Component>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Available,
    /// The machine has no such hardware.
    Absent,
    /// The machine has such hardware, but it cannot be used.
    Broken,
}

#[derive(Serialize)]
struct DeviceEntry {
    id: String,
    name: String,
    target: String,
    pci_bus_id: Option<String>,
    total_memory: u64,
    processors: u32,
    warp_size: u32,
    max_block_threads: u32,
    max_block: [u32; 3],
    max_grid: [u32; 3],
    max_shared_memory: u32,
}

#[derive(Serialize)]
struct Component {
    role: String,
    description: Option<String>,
    error: Option<String>,
}

fn survey(backend: &dyn Backend) -> BackendEntry {
    let (mut devices, mut errors) = (Vec::new(), Vec::new());
    match backend.device_count() {
        Err(error) => errors.push(error),
        // One broken device does not hide the others.
        Ok(count) => (0..count).for_each(|ordinal| match backend.device_info(ordinal) {
            Ok(info) => devices.push(DeviceEntry::from(info)),
            Err(error) => errors.push(error),
        }),
    }
    let status = if !devices.is_empty() {
        Status::Available
    } else if errors.iter().all(|error| error.kind() == ErrorKind::NoDevice) {
        Status::Absent
    } else {
        Status::Broken
    };
    let mut components = backend.components();
    if !devices.is_empty() {
        let portable = |error: Error| Ok(format!("the portable kernel, since {error}"));
        components
            .push(("matrix products".into(), Matmul::library(backend.name()).or_else(portable)));
        components.push(("FFTs".into(), Fft::library(backend.name())));
    }
    let components = components.into_iter().map(|(role, found)| Component {
        role,
        error: found.as_ref().err().map(ToString::to_string),
        description: found.ok(),
    });
    BackendEntry {
        name: backend.name().into(),
        status,
        error: errors.iter().map(ToString::to_string).reduce(|all, next| all + "\n" + &next),
        devices,
        components: components.collect(),
    }
}

impl From<DeviceInfo> for DeviceEntry {
    fn from(info: DeviceInfo) -> Self {
        Self {
            id: info.to_string(),
            name: info.name,
            target: info.target,
            pci_bus_id: info.pci_bus_id,
            total_memory: info.total_memory,
            processors: info.processors,
            warp_size: info.warp_size,
            max_block_threads: info.max_block_threads,
            max_block: info.max_block,
            max_grid: info.max_grid,
            max_shared_memory: info.max_shared_memory,
        }
    }
}

impl fmt::Display for Survey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for backend in &self.backends {
            writeln!(f, "{backend}")?;
        }
        match (&self.default, &self.default_error) {
            (Some(device), _) => writeln!(f, "default: {device}"),
            (None, error) => writeln!(f, "default: none: {}", error.as_deref().unwrap_or_default()),
        }
    }
}

impl fmt::Display for BackendEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indented = |text: &str| text.replace('\n', "\n  ");
        let status = match self.status {
            Status::Available => report::count(self.devices.len(), "device"),
            Status::Absent => "no device".into(),
            Status::Broken => "unavailable".into(),
        };
        writeln!(f, "{}: {status}", self.name)?;
        for DeviceEntry { id, name, target, total_memory, processors, .. } in &self.devices {
            let memory = report::size(*total_memory);
            let processors = report::count(*processors as usize, "processor");
            writeln!(f, "  {id}  {name} ({target}, {memory}, {processors})")?;
        }
        if let Some(error) = &self.error {
            writeln!(f, "  reason: {}", indented(error))?;
        }
        for Component { role, description, error } in &self.components {
            match (description, error) {
                (Some(text), _) => writeln!(f, "  {role}: {}", indented(text))?,
                (None, Some(text)) if *error != self.error => {
                    writeln!(f, "  {role}: unavailable: {}", indented(text))?;
                }
                _ => writeln!(f, "  {role}: unavailable")?,
            }
        }
        Ok(())
    }
}
