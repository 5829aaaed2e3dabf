//! Holds the modules of `gpu-core` to their layers.

#![allow(clippy::unwrap_used)]

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use syn::visit_mut::{self, VisitMut};
use syn::{Ident, Item, ItemMod, ItemUse, UseTree};

/// A module imports only from those before it.
const LAYERS: &str = "error sync unwind range_map limits value contract disk_cache driver instrument \
                      order allocator device memory module launch operation transfer stream graph \
                      typed trace backend interop interleavings";

/// The paths that a file starts with `crate::`, each as its next segment.
#[derive(Default)]
struct Imports(Vec<String>);

/// The first segment of each path in a `use` tree.
fn heads(tree: &UseTree) -> Vec<&Ident> {
    match tree {
        UseTree::Path(path) => vec![&path.ident],
        UseTree::Name(name) => vec![&name.ident],
        UseTree::Rename(rename) => vec![&rename.ident],
        UseTree::Group(group) => group.items.iter().flat_map(heads).collect(),
        UseTree::Glob(_) => Vec::new(),
    }
}

impl VisitMut for Imports {
    fn visit_item_use_mut(&mut self, item: &mut ItemUse) {
        if let UseTree::Path(path) = &item.tree
            && path.ident == "crate"
        {
            self.0.extend(heads(&path.tree).into_iter().map(Ident::to_string));
        }
    }

    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        if path.segments.len() > 1 && path.segments[0].ident == "crate" {
            self.0.push(path.segments[1].ident.to_string());
        }
        visit_mut::visit_path_mut(self, path);
    }

    /// Unit tests may use the whole crate, and so may the module that swaps in loom's locks.
    fn visit_item_mod_mut(&mut self, item: &mut ItemMod) {
        if item.ident != "tests" && item.ident != "modelled" {
            visit_mut::visit_item_mod_mut(self, item);
        }
    }
}

fn parse(path: &Path) -> syn::File {
    syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap()
}

fn files(path: PathBuf) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// What is wrong with the imports, if the modules must be in that order.
fn faults(layers: &[&str]) -> Vec<String> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/gpu-core/src");
    // A name that the crate's root exports counts as an import of the module that it comes from.
    let mut homes = HashMap::new();
    for item in parse(&source.join("lib.rs")).items {
        if let Item::Use(ItemUse { tree: UseTree::Path(path), .. }) = item {
            homes.extend(
                heads(&path.tree).iter().map(|it| (it.to_string(), path.ident.to_string())),
            );
        }
    }
    let (layer, mut faults) = (|name: &str| layers.iter().position(|it| *it == name), Vec::new());
    for file in files(source.clone()) {
        let own = file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
        let own = own.trim_end_matches(".rs");
        if own == "lib" || file.ends_with("tests.rs") {
            continue;
        }
        let mut imports = Imports::default();
        imports.visit_file_mut(&mut parse(&file));
        let imported = imports.0.iter().map(|name| homes.get(name).unwrap_or(name));
        let upward = imported.filter(|name| layer(name) > layer(own));
        faults.extend(upward.map(|name| format!("{own} imports {name}")));
    }
    faults
}

#[test]
fn modules_of_the_core_import_only_from_lower_ones() {
    assert_eq!(faults(&LAYERS.split_whitespace().collect::<Vec<_>>()), [""; 0]);
}

#[test]
fn import_through_the_root_is_found_and_so_is_a_module_with_no_layer() {
    let mut layers: Vec<_> = LAYERS.split_whitespace().filter(|it| *it != "device").collect();
    assert!(faults(&layers).contains(&"device imports order".to_owned()));
    layers.push("device");
    assert!(faults(&layers).contains(&"memory imports device".to_owned()));
}
