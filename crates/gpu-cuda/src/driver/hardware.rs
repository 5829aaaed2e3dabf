//! Tells a machine with no NVIDIA GPU from one whose driver is missing.

use std::path::Path;

use gpu_dylib::Environment;

/// Whether anything but the driver's library shows an NVIDIA GPU.
pub(super) fn is_present(environment: &Environment) -> bool {
    let within = |folder| environment.versions_in(&environment.fixed(folder), "");
    let says = |device: &Path, file, start| {
        std::fs::read_to_string(device.join(file)).is_ok_and(|text| text.starts_with(start))
    };
    // Class 3 is display and 3-D controllers. NVIDIA also makes bridges and audio functions.
    let is_gpu = |device: &Path| says(device, "vendor", "0x10de") && says(device, "class", "0x03");
    environment.fixed("/dev/nvidiactl").exists()
        || !within("/proc/driver/nvidia/gpus").is_empty()
        || within("/sys/bus/pci/devices").iter().any(|device| is_gpu(device))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nvidias_display_controllers_count() {
        for (vendor, class, expected) in [
            ("0x10de", "0x030200", true),
            ("0x10de", "0x040300", false),
            ("0x1002", "0x030000", false),
        ] {
            let root = tempfile::tempdir().unwrap();
            let device = root.path().join("sys/bus/pci/devices/1");
            std::fs::create_dir_all(&device).unwrap();
            std::fs::write(device.join("vendor"), vendor).unwrap();
            std::fs::write(device.join("class"), class).unwrap();
            let environment = Environment::new(gpu_dylib::Platform::Linux, root.path());
            assert_eq!(is_present(&environment), expected);
        }
    }
}
