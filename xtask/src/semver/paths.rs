//! Renames the types of other workspace crates in rustdoc's JSON, from where they are defined to
//! where they are exported.
//!
//! rustdoc names a dependency's type by its defining path, such as `gpu_core::device::info::DeviceInfo`.
//! Moving the type between private modules breaks no program, but would make every signature that
//! mentions it look changed.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// The public paths of each item, by the path where it is defined.
#[derive(Default)]
pub struct Exports(BTreeMap<String, BTreeSet<String>>);

/// The one public path that stands for each item, by the path where it is defined.
pub struct Names(BTreeMap<String, String>);

impl Exports {
    /// Adds everything that can be reached from the root of this crate.
    pub fn add_crate(&mut self, json: &Value) {
        let name = entry(json, "index", &json["root"])["name"].as_str().unwrap_or_default();
        self.add_module(json, &json["root"], name, &mut Vec::new());
    }

    /// `parents` holds the modules being visited, since re-exports can form a cycle.
    fn add_module(&mut self, json: &Value, id: &Value, path: &str, parents: &mut Vec<Value>) {
        if parents.contains(id) {
            return;
        }
        parents.push(id.clone());
        let members = entry(json, "index", id)["inner"]["module"]["items"].as_array();
        for id in members.into_iter().flatten() {
            let item = entry(json, "index", id);
            let import = &item["inner"]["use"];
            let (id, name) = match import.is_null() {
                true => (id, &item["name"]),
                false => (&import["id"], &import["name"]),
            };
            if import["is_glob"] == true {
                self.add_module(json, id, path, parents);
            } else if let Some(name) = name.as_str() {
                let public = format!("{path}::{name}");
                self.add_module(json, id, &public, parents);
                self.0.entry(joined(entry(json, "paths", id))).or_default().insert(public);
            }
        }
        parents.pop();
    }

    /// Chooses each item's name. One that `earlier` uses is preferred, so that an item keeps its name
    /// when it gains a second public path.
    pub fn names(self, earlier: Option<&Names>) -> Names {
        let used: BTreeSet<_> = earlier.iter().flat_map(|names| names.0.values()).collect();
        let choose = |(defined, public): (String, BTreeSet<String>)| {
            Some((defined, public.into_iter().min_by_key(|path| !used.contains(path))?))
        };
        Names(self.0.into_iter().filter_map(choose).collect())
    }
}

impl Names {
    /// Renames the items that this crate's description takes from other crates.
    pub fn apply(&self, json: &mut Value) {
        for summary in json["paths"].as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
            if let Some(name) = self.0.get(&joined(summary)).filter(|_| summary["crate_id"] != 0) {
                summary["path"] = name.split("::").collect();
            }
        }
    }
}

fn entry<'a>(json: &'a Value, table: &str, id: &Value) -> &'a Value {
    &json[table][id.to_string()]
}

fn joined(summary: &Value) -> String {
    let segments = summary["path"].as_array().into_iter().flatten().filter_map(Value::as_str);
    segments.collect::<Vec<_>>().join("::")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A crate `base` that defines `Item` in a private module, and exports it under these names.
    fn names(module: &str, exported_as: &[&str], earlier: Option<&Names>) -> Names {
        let ids: Vec<_> = (2..2 + exported_as.len()).collect();
        let mut json = json!({
            "root": 0,
            "index": {"0": {"name": "base", "inner": {"module": {"items": ids}}}},
            "paths": {"1": {"crate_id": 0, "path": ["base", module, "Item"]}},
        });
        for (id, name) in ids.iter().zip(exported_as) {
            json["index"][id.to_string()] = json!({"inner": {"use": {"id": 1, "name": name}}});
        }
        let mut exports = Exports::default();
        exports.add_crate(&json);
        exports.names(earlier)
    }

    fn seen_by_a_dependent(names: &Names, module: &str) -> String {
        let mut json = json!({"paths": {"7": {"crate_id": 1, "path": ["base", module, "Item"]}}});
        names.apply(&mut json);
        joined(&json["paths"]["7"])
    }

    #[test]
    fn a_moved_type_keeps_its_name_and_another_type_does_not_take_it() {
        let before = names("old", &["Item"], None);
        assert_eq!(seen_by_a_dependent(&before, "old"), "base::Item");
        let moved = names("new", &["Alias", "Item"], Some(&before));
        assert_eq!(seen_by_a_dependent(&moved, "new"), "base::Item");
        let other = names("new", &["Other"], Some(&before));
        assert_eq!(seen_by_a_dependent(&other, "new"), "base::Other");
    }
}
