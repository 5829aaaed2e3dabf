//! Tells a machine with no AMD GPU from one whose runtime is missing.

use gpu_backend_kit::has_pci_device;
use gpu_dylib::Environment;

/// The `gfx_target_version` of the graphics that are built into Ryzen processors.
const BUILT_IN: [u32; 9] = [90002, 90009, 90012, 100103, 100303, 100305, 100306, 100307, 110003];

/// Whether anything but the runtime shows an AMD GPU that is there to compute on.
///
/// Built-in graphics do not count, or every Ryzen laptop with no ROCm would be a broken machine.
/// Nor do cards that are too old for ROCm 6.
pub(super) fn is_present(environment: &Environment) -> bool {
    let nodes =
        environment.versions_in(&environment.fixed("/sys/class/kfd/kfd/topology/nodes"), "");
    let mut versions = nodes.iter().filter_map(|node| {
        let properties = std::fs::read_to_string(node.join("properties")).ok()?;
        properties.lines().find_map(|line| line.strip_prefix("gfx_target_version ")?.parse().ok())
    });
    // All of gfx115x is built in. PCI class 0x12 is accelerators, which shows one with no module.
    versions
        .any(|version| version >= 90000 && version / 100 != 1105 && !BUILT_IN.contains(&version))
        || has_pci_device(environment, "0x1002", "0x12")
}

/// Whether the user has chosen which GPUs the runtime sees.
pub(super) fn is_masked() -> bool {
    ["HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"]
        .iter()
        .any(|variable| std::env::var_os(variable).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cards_count_and_processors_and_their_graphics_do_not() {
        let cards = [90010, 90402, 100300, 110000, 120001];
        for version in cards.into_iter().chain([0, 80003, 90012, 110003, 110501]) {
            let root = tempfile::tempdir().unwrap();
            let node = root.path().join("sys/class/kfd/kfd/topology/nodes/1");
            std::fs::create_dir_all(&node).unwrap();
            let properties = format!("simd_count 8\ngfx_target_version {version}\n");
            std::fs::write(node.join("properties"), properties).unwrap();
            let environment = Environment::new(gpu_dylib::Platform::Linux, root.path());
            assert_eq!(is_present(&environment), cards.contains(&version), "{version}");
        }
    }
}
