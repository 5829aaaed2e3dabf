//! The checks of one launch on one system thread.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use gpu_core::DevicePtr;

use super::abi::{BYTES_PER_WORD, Fault, Hooks, Region, STATE_BYTES};
use super::ledger::Entry;
use super::{Scope, report};
use crate::image::{Checked, Object};

thread_local! {
    /// The hooks' memory, between launches. It never needs clearing.
    static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// What a region is, for messages.
#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    /// By its index.
    Argument(usize),
    /// Memory that is named beside the arguments.
    Named,
    Shared(&'a Object),
    DynamicShared,
    Variable(&'a Object),
    Constants,
    /// The scheduler's and the compiler's.
    Internal,
}

/// While it lives, this system thread can run the module's kernels.
pub(crate) struct Watch<'a>(NonNull<Watcher<'a>>);

/// The hooks see its first field.
#[repr(C)]
pub(super) struct Watcher<'a> {
    hooks: Hooks,
    pub(super) regions: Vec<Region>,
    /// One for each region.
    pub(super) owners: Vec<Owner<'a>>,
    pub(super) module: &'a Checked,
    scope: &'a Scope,
    /// The allocations whose marks the hooks point to, by the address of each entry.
    kept: RefCell<HashMap<usize, Arc<Entry>>>,
    scratch: Vec<u8>,
    fail: &'a dyn Fn(&str),
}

impl<'a> Watch<'a> {
    /// `internal` has the address and length of what the built-in headers read.
    ///
    /// # Safety
    /// The module is loaded, and this thread enters its kernels only while the result lives.
    pub(crate) unsafe fn start(
        scope: &'a Scope,
        module: &'a Checked,
        dynamic_shared: usize,
        internal: [(usize, usize); 2],
        fail: &'a dyn Fn(&str),
    ) -> Self {
        let lens = module.shared.iter().map(|it| it.len).chain([scope.dynamic_shared.into()]);
        let shared_words = lens.map(|len| len.div_ceil(4)).sum::<u64>();
        let needed = STATE_BYTES + shared_words as usize * BYTES_PER_WORD;
        let mut scratch = Some(SCRATCH.take())
            .filter(|scratch| scratch.len() >= needed)
            .unwrap_or_else(|| vec![0; needed]);
        let hooks = Hooks {
            regions: ptr::null(),
            region_count: 0,
            shared_words,
            anchor: module.anchor,
            scratch: scratch.as_mut_ptr(),
            find,
            is_same_place,
            note_heap,
            report,
        };
        let (regions, owners, kept) = Default::default();
        let watcher = Watcher { hooks, regions, owners, module, scope, kept, scratch, fail };
        let watcher = NonNull::from(Box::leak(Box::new(watcher)));
        // SAFETY: the module is loaded, and the scratch memory is as large as the hooks need. They
        // keep the pointer, but use it only once a kernel runs, when this borrow has ended.
        let (locals, own) =
            unsafe { ((module.begin)(watcher.as_ptr().cast()), &mut *watcher.as_ptr()) };
        own.add_shared(locals, dynamic_shared as u64);
        own.add_arguments();
        own.add_module(locals);
        for (start, len) in internal {
            own.add(Region::new(start as u64, len as u64, false), Owner::Internal);
        }
        (own.hooks.regions, own.hooks.region_count) =
            (own.regions.as_ptr(), own.regions.len() as _);
        Self(watcher)
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        // SAFETY: `start` boxed it, and no kernel is running on this thread.
        SCRATCH.set(unsafe { Box::from_raw(self.0.as_ptr()) }.scratch);
    }
}

impl<'a> Watcher<'a> {
    fn add(&mut self, region: Region, owner: Owner<'a>) {
        self.regions.push(region);
        self.owners.push(owner);
    }

    fn add_shared(&mut self, locals: u64, dynamic: u64) {
        let declared = self.module.shared.iter();
        let declared = declared.map(|it| (locals + it.start, it.len, Owner::Shared(it)));
        let dynamic = (dynamic, self.scope.dynamic_shared.into(), Owner::DynamicShared);
        let mut cells = 1;
        for (start, len, owner) in declared.chain([dynamic]) {
            self.add(Region { cells, ..Region::new(start, len, true) }, owner);
            cells += len.div_ceil(4) as u32;
        }
    }

    fn add_arguments(&mut self) {
        let scope = self.scope;
        for &(range, argument) in &scope.named {
            let (start, len, is_writable) = (range.address.0, range.len, range.is_written);
            let region = match scope.ledger.around(start) {
                Some(entry) => self.keep(entry).region(start, len, is_writable),
                None => Region::new(start, len, is_writable),
            };
            self.add(region, argument.map_or(Owner::Named, Owner::Argument));
        }
        for &(address, argument) in &scope.raw {
            if let Some(entry) = scope.ledger.around(address).filter(|it| !self.is_named(it)) {
                self.add(self.whole(entry), Owner::Argument(argument));
            }
        }
    }

    fn add_module(&mut self, locals: u64) {
        let module = self.module;
        for variable @ &Object { start, len, .. } in &module.variables {
            // A variable that the launch names may be used only as it is named.
            if !self.regions.iter().any(|named| named.holds(start, len)) {
                self.add(Region::new(start, len, true), Owner::Variable(variable));
            }
        }
        for section in &module.constants {
            self.add(Region::new(section.start, section.len, false), Owner::Constants);
        }
        for local in &module.locals {
            self.add(Region::new(locals + local.start, local.len, true), Owner::Internal);
        }
    }

    fn keep(&self, entry: Arc<Entry>) -> Arc<Entry> {
        Arc::clone(self.kept.borrow_mut().entry(Arc::as_ptr(&entry).addr()).or_insert(entry))
    }

    fn whole(&self, entry: Arc<Entry>) -> Region {
        let region = entry.region(entry.start, entry.len, true);
        if !region.written.is_null() {
            self.keep(entry);
        }
        region
    }

    /// Whether the launch names any part of the allocation.
    fn is_named(&self, entry: &Entry) -> bool {
        let mut starts = self.scope.named.iter().map(|(range, _)| range.address.0);
        starts.any(|start| (entry.start..=entry.start + entry.len).contains(&start))
    }

    /// Memory that no region has, but that a stored or raw pointer may rightly lead to.
    fn find(&self, address: u64, len: u64) -> Option<Region> {
        let entry = self.scope.ledger.around(address)?;
        if !self.is_named(&entry) {
            return Some(self.whole(entry));
        }
        // The rest of a named allocation is open only to a launch that has a raw pointer.
        let (mut start, mut end) = (entry.start, entry.start + entry.len);
        for (range, _) in &self.scope.named {
            let (first, last) = (range.address.0, range.address.0 + range.len);
            match (last <= address, first >= address.saturating_add(len)) {
                (true, _) => start = start.max(last),
                (_, true) => end = end.min(first),
                _ => return None,
            }
        }
        (!self.scope.raw.is_empty()).then(|| self.keep(entry).region(start, end - start, true))
    }
}

/// # Safety
/// The hooks belong to a [`Watch`] that outlives `'a`.
unsafe fn watcher<'a>(hooks: *const Hooks) -> &'a Watcher<'a> {
    // SAFETY: they are its first field, and nothing changes it once it has started.
    unsafe { &*hooks.cast() }
}

unsafe extern "C" fn find(hooks: *const Hooks, address: u64, len: u64, to: *mut Region) -> bool {
    // SAFETY: only the hooks call it, with their own pointer and a region to fill in.
    unsafe { watcher(hooks).find(address, len).map(|region| to.write(region)).is_some() }
}

unsafe extern "C" fn is_same_place(hooks: *const Hooks, one: u64, other: u64) -> bool {
    // SAFETY: only the hooks call it, with their own pointer.
    let lines = &unsafe { watcher(hooks) }.module.lines;
    lines.place(one) == lines.place(other)
}

unsafe extern "C" fn note_heap(hooks: *const Hooks, address: u64, len: u64) {
    // SAFETY: only the hooks call it, with their own pointer.
    let ledger = &unsafe { watcher(hooks) }.scope.ledger;
    match len {
        0 => ledger.remove(DevicePtr(address)),
        _ => ledger.add_written(DevicePtr(address), len as usize),
    }
}

unsafe extern "C" fn report(hooks: *const Hooks, fault: *const Fault) {
    // SAFETY: only the hooks call it, with their own pointer and a fault on their stack.
    let (watcher, fault) = unsafe { (watcher(hooks), &*fault) };
    (watcher.fail)(&report::describe(watcher, fault));
}
