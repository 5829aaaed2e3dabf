//! Finds the place in the source of an address in a module's code.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};

use super::binary::Binary;
use crate::compile::BUILT_IN;
use crate::unpoisoned;

/// A module's line tables, which are read only when a place is asked for.
pub(crate) struct Lines {
    base: u64,
    sections: HashMap<String, Vec<u8>>,
    known: Mutex<HashMap<u64, Arc<Place>>>,
}

/// A file, line and column, and then those of each call that it was inlined through. The built-in
/// headers are left out.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Place(Vec<(String, u32, u32)>);

impl Lines {
    pub(super) fn new(binary: &Binary<'_>, base: u64) -> Self {
        let sections = binary.file.sections().filter_map(|section| {
            let name = section.name().ok().filter(|name| name.starts_with(".debug_"))?;
            Some((name.to_owned(), section.data().ok()?.to_vec()))
        });
        Self { base, sections: sections.collect(), known: Mutex::default() }
    }

    /// The place of the call that returns to `address`.
    pub(crate) fn place(&self, address: u64) -> Arc<Place> {
        let look_up = || self.look_up(address.wrapping_sub(self.base).wrapping_sub(1));
        let mut known = unpoisoned(self.known.lock());
        Arc::clone(known.entry(address).or_insert_with(|| Arc::new(look_up().unwrap_or_default())))
    }

    fn look_up(&self, address: u64) -> Option<Place> {
        let dwarf = Dwarf::load(|section| {
            let bytes = self.sections.get(section.name()).map_or(&[][..], Vec::as_slice);
            Ok::<_, ()>(EndianSlice::new(bytes, LittleEndian))
        });
        let context = Context::from_dwarf(dwarf.ok()?).ok()?;
        let folder = context.find_dwarf_and_unit(address).skip_all_loads()?.comp_dir;
        let folder = folder.map(|it| it.to_string_lossy()).unwrap_or_default();
        let mut frames = context.find_frames(address).skip_all_loads().ok()?;
        let mut calls = Vec::new();
        while let Some(frame) = frames.next().ok()? {
            let Some(at) = frame.location else { continue };
            let (Some(file), Some(line)) = (at.file, at.line) else { continue };
            let file = file
                .strip_prefix(&*folder)
                .and_then(|it| it.strip_prefix(['/', '\\']))
                .unwrap_or(file);
            if !file.starts_with(BUILT_IN) {
                calls.push((file.to_owned(), line, at.column.unwrap_or_default()));
            }
        }
        Some(Place(calls))
    }
}

impl Place {
    /// A line of a message for each call that leads here.
    pub(crate) fn callers(&self) -> String {
        let callers = self.0.iter().skip(1);
        callers.map(|(file, line, _)| format!("\n  called from {file}:{line}")).collect()
    }
}

/// The order of the source, in which a call comes where its caller has it.
impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.0.iter().rev().cmp(other.0.iter().rev()))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.first() {
            Some((file, line, _)) => write!(f, "{file}:{line}"),
            None => f.write_str("an unknown line"),
        }
    }
}
