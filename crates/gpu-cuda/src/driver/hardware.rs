//! Tells a machine with no NVIDIA GPU from one whose driver is missing.

use std::ffi::OsStr;

use gpu_backend_kit::has_pci_device;
use gpu_dylib::Environment;

/// Whether this value of `CUDA_VISIBLE_DEVICES` is one of the usual ways to ask for no GPU.
pub(super) fn is_hidden(visible: Option<&OsStr>) -> bool {
    let names_none = |list: &str| {
        let first = list.trim_start();
        !(first.starts_with(|c: char| c.is_ascii_digit())
            || first.starts_with("GPU-")
            || first.starts_with("MIG-"))
    };
    visible.is_some_and(|list| names_none(&list.to_string_lossy()))
}

/// Whether anything but the driver's library shows an NVIDIA GPU.
pub(super) fn is_present(environment: &Environment) -> bool {
    let within = |folder| environment.versions_in(&environment.fixed(folder), "");
    // The last two are Jetson's, whose GPU is on no PCI bus.
    ["/dev/nvidiactl", "/dev/nvgpu", "/dev/nvhost-gpu"].iter().any(|it| environment.fixed(it).exists())
        || !within("/proc/driver/nvidia/gpus").is_empty()
        // Class 3 is display and 3-D controllers. NVIDIA also makes bridges and audio functions.
        || has_pci_device(environment, "0x10de", "0x03")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpus_are_hidden_by_a_list_that_names_none() {
        let hides = |list| is_hidden(Some(OsStr::new(list)));
        assert!(["", "-1", "none"].into_iter().all(hides));
        assert!(!["0", "7,-1", "GPU-1a2b", "MIG-1a2b"].into_iter().any(hides) && !is_hidden(None));
    }

    #[test]
    fn jetsons_gpu_counts() {
        let root = tempfile::tempdir().unwrap();
        let environment = Environment::new(gpu_dylib::Platform::Linux, root.path());
        assert!(!is_present(&environment));
        std::fs::create_dir_all(root.path().join("dev/nvgpu")).unwrap();
        assert!(is_present(&environment));
    }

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
