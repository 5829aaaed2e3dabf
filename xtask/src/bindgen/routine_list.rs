//! Reads a sys crate's `routines!` list, which is also bindgen's allow-list.

use std::path::Path;

use anyhow::{Context, Result};

#[derive(Default)]
pub struct RoutineList {
    pub required: Vec<String>,
    pub optional: Vec<String>,
}

impl RoutineList {
    pub fn read(file: &Path) -> Result<Self> {
        let source = std::fs::read_to_string(file).with_context(|| file.display().to_string())?;
        let lines = source.lines().filter_map(|line| line.split("//").next());
        let code = lines.collect::<Vec<_>>().join("\n");
        let block = |name: &str| -> Result<Vec<String>> {
            let (list, _) = code
                .split_once(&format!("{name} {{"))
                .and_then(|(_, rest)| rest.split_once('}'))
                .with_context(|| format!("{} has no `{name}` list", file.display()))?;
            Ok(list.replace(',', " ").split_whitespace().map(String::from).collect())
        };
        Ok(Self { required: block("required")?, optional: block("optional")? })
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.required.iter().chain(&self.optional)
    }
}
