//! `streamexec devices --plugin`.

use anyhow::Result;
use serde_json::json;
use streamexec::pjrt::Device;

use super::PluginFlags;
use crate::report;

#[derive(Debug, clap::Args)]
pub struct Devices {
    #[command(flatten)]
    flags: PluginFlags,

    /// Print JSON, for programs
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub fn execute(self) -> Result<()> {
        let plugin = self.flags.load()?;
        let limit = |device: Device| device.memory_use().ok()?.limit;
        if self.json {
            let entry = |device: Device| json!({"id": device.to_string(), "name": device.kind(), "memory_limit": limit(device)});
            let survey = json!({
                "platform": plugin.platform(),
                "platform_version": plugin.platform_version(),
                "api_version": plugin.api_version().to_string(),
                "devices": plugin.devices().map(entry).collect::<Vec<_>>(),
            });
            return report::print(&format!("{survey:#}\n"));
        }
        let count = report::count(plugin.devices().len(), "device");
        let mut text = format!("{}: {count}\n", plugin.platform());
        for device in plugin.devices() {
            let memory = limit(device).map(|bytes| format!(" ({} usable)", report::size(bytes)));
            text += &format!("  {device}  {}{}\n", device.kind(), memory.unwrap_or_default());
        }
        let version = plugin.platform_version().trim().replace('\n', "\n    ");
        text += &format!("  version: {version}\n  PJRT API: {}\n", plugin.api_version());
        report::print(&text)
    }
}
