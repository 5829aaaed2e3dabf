//! Decides which declarations the kernels need.
//!
//! A name reaches every declaration of that name, in any namespace or class. So overloads and
//! specializations stay or go together, and removing some cannot change which one a call chooses.
//! The exception is host functions, which nvcc does not let a kernel call either.

use std::collections::{HashMap, HashSet};

use super::Word;
use super::declarations::{Declaration, Kind};
use super::host_names::is_host_word;
use crate::Tokens;

/// One use of a word.
#[derive(Clone, Copy)]
pub(super) struct Mention<'a> {
    pub word: Word<'a>,
    /// The word before `::`, or nothing.
    pub scope: Word<'a>,
    /// Whether it may name a function: a call, a template or an address.
    pub is_call: bool,
}

impl<'a> Mention<'a> {
    pub fn at(tokens: &Tokens<'a>, at: usize) -> Option<Self> {
        let before = at.wrapping_sub(1);
        let is_number = tokens.text(at).first().is_some_and(u8::is_ascii_digit);
        (tokens.is_word(at) || is_number || tokens.is_any(at, &["<<<", "##"])).then(|| Self {
            word: tokens.text(at),
            scope: if tokens.is(before, "::") { tokens.text(at.wrapping_sub(2)) } else { b"" },
            is_call: tokens.is_any(at + 1, &["(", "<"]) || tokens.is(before, "&"),
        })
    }
}

/// The declarations of all files, and what they and the macros mention.
pub(super) struct Program<'p, 'a> {
    pub declarations: &'p [Declaration<'a>],
    /// For each declaration.
    pub mentions: Vec<Vec<Mention<'a>>>,
    /// For each definition of each macro.
    pub macros: HashMap<Word<'a>, Vec<Vec<Mention<'a>>>>,
    pub namespaces: HashSet<Word<'a>>,
    /// Whether each declaration holds a kernel.
    pub is_kernel: Vec<bool>,
    /// Whether each holds device code of any kind.
    pub has_device_code: Vec<bool>,
}

/// The functions and macros that only the host can run.
pub(super) struct HostCode<'a> {
    /// For each declaration.
    pub is_host: Vec<bool>,
    /// The names that have no other meaning.
    names: HashSet<Word<'a>>,
}

impl HostCode<'_> {
    pub fn is_used_by(&self, mentions: &[Mention<'_>]) -> bool {
        mentions.iter().any(|it| is_host_word(it.word, it.scope) || self.names.contains(it.word))
    }
}

#[derive(Default)]
pub(super) struct Reached<'a> {
    /// For each declaration.
    pub is_kept: Vec<bool>,
    words: HashSet<Word<'a>>,
    calls: HashSet<Word<'a>>,
    /// Both halves of each `scope::word`.
    pub qualified: HashSet<(Word<'a>, Word<'a>)>,
}

impl<'a> Program<'_, 'a> {
    /// Marks what uses the host's libraries or launches kernels, and whatever calls that in turn.
    pub fn host_code(&self) -> HostCode<'a> {
        let all = self.declarations;
        let mut host = HostCode { is_host: vec![false; all.len()], names: HashSet::new() };
        let mut functions = HashMap::<_, Vec<usize>>::new();
        for (index, it) in all
            .iter()
            .enumerate()
            .filter(|(_, it)| it.kind == Kind::Function && it.parent.is_none())
        {
            functions.entry(it.names[it.names.len() - 1]).or_default().push(index);
        }
        loop {
            let known = host.names.len();
            for (index, it) in all.iter().enumerate() {
                let may_be = !self.has_device_code[index] && it.kind != Kind::Class;
                // A variable that shares its name with a host function is no call of it.
                let is_use = |it: &&Mention<'a>| it.is_call || !functions.contains_key(it.word);
                host.is_host[index] = host.is_host[index]
                    || may_be
                        && (it.is_host
                            || it.kind == Kind::Function
                                && it.parent.is_none()
                                && it.names == [b"main"]
                            || self.mentions[index]
                                .iter()
                                .filter(is_use)
                                .any(|it| host.is_used_by(&[*it])));
            }
            for (&name, overloads) in &functions {
                if overloads.iter().any(|&index| host.is_host[index]) {
                    // Its prototypes and explicit instantiations go with it.
                    for &index in overloads.iter().filter(|&&index| !all[index].has_body) {
                        host.is_host[index] |= !self.has_device_code[index];
                    }
                    host.names
                        .extend(overloads.iter().all(|&index| host.is_host[index]).then_some(name));
                }
            }
            for (&name, definitions) in &self.macros {
                if definitions.iter().all(|body| host.is_used_by(body)) {
                    host.names.insert(name);
                }
            }
            if host.names.len() == known {
                break;
            }
        }
        // A method that is defined outside its class takes its prototype with it.
        let defined = all.iter().zip(&host.is_host).filter(|(_, is_host)| **is_host);
        let methods: HashSet<_> =
            defined.filter_map(|(it, _)| Some((it.owner?, *it.names.last()?))).collect();
        for (it, is_host) in
            all.iter().zip(&mut host.is_host).filter(|(it, _)| !it.has_body && !it.is_device)
        {
            let mut classes = it.parent.iter().flat_map(|&class| &all[class].names);
            *is_host |=
                classes.any(|&class| it.names.iter().any(|&name| methods.contains(&(class, name))));
        }
        host
    }

    /// Follows names from the kernels, the device's variables and `roots`. With no `host`, only
    /// device functions are ever left out.
    pub fn reach(&self, roots: &[Mention<'a>], host: Option<&HostCode<'a>>) -> Reached<'a> {
        let all = self.declarations;
        let mut reached = Reached { is_kept: vec![false; all.len()], ..Reached::default() };
        // Range-based `for` and structured bindings call these without naming them.
        let implied =
            [&b"begin"[..], b"end", b"get"].map(|word| Mention { word, scope: b"", is_call: true });
        self.follow(&[roots, &implied].concat(), &mut reached);
        let types = all
            .iter()
            .filter(|it| it.parent.is_none() && matches!(it.kind, Kind::Class | Kind::Alias));
        let types: HashSet<_> = types.flat_map(|it| it.names.iter().copied()).collect();
        let declared: HashSet<_> = all
            .iter()
            .filter(|it| it.parent.is_none() && it.kind != Kind::Assertion)
            .flat_map(|it| it.names.iter().copied())
            .collect();
        loop {
            let mut has_grown = false;
            // Callers follow their callees, so going backwards takes few rounds.
            for index in (0..all.len()).rev() {
                if !reached.is_kept[index]
                    && self.is_needed(index, &reached, host, [&types, &declared])
                {
                    (reached.is_kept[index], has_grown) = (true, true);
                    self.follow(&self.mentions[index], &mut reached);
                }
            }
            if !has_grown {
                return reached;
            }
        }
    }

    fn follow(&self, mentions: &[Mention<'a>], reached: &mut Reached<'a>) {
        let mut pending = vec![mentions];
        while let Some(mentions) = pending.pop() {
            for it in mentions {
                reached.calls.extend(it.is_call.then_some(it.word));
                reached.qualified.extend((!it.scope.is_empty()).then_some((it.scope, it.word)));
                if reached.words.insert(it.word) {
                    pending
                        .extend(self.macros.get(it.word).into_iter().flatten().map(Vec::as_slice));
                }
            }
        }
    }

    fn is_needed(
        &self,
        index: usize,
        reached: &Reached<'a>,
        host: Option<&HostCode<'a>>,
        [types, declared]: [&HashSet<Word<'a>>; 2],
    ) -> bool {
        let it = &self.declarations[index];
        let is_named = || it.names.iter().any(|name| reached.has(name));
        let has_all = |among: &HashSet<Word<'a>>| {
            self.mentions[index].iter().all(|it| !among.contains(it.word) || reached.has(it.word))
        };
        let owner = it.owner.filter(|owner| types.contains(owner));
        let is_member = it.parent.is_some() || owner.is_some();
        if it.parent.is_some_and(|class| !reached.is_kept[class])
            || owner.is_some_and(|class| !reached.has(class))
        {
            return false;
        }
        // Removing a data member or a virtual function would change the class's layout.
        if self.is_kernel[index]
            || it.is_virtual
            || it.parent.is_some()
                && !matches!(it.kind, Kind::Function | Kind::Operator | Kind::Alias)
        {
            return true;
        }
        let Some(host) = host else {
            return !(it.kind == Kind::Function && it.is_device) || is_member || is_named();
        };
        match it.kind {
            _ if host.is_host[index] => false,
            Kind::Other => true,
            Kind::Operator => it.is_device || is_member || has_all(types),
            Kind::Function if it.is_device => is_member || is_named(),
            Kind::Function if it.is_constexpr || it.is_const => is_named(),
            Kind::Function => it.names.iter().any(|name| reached.calls.contains(name)),
            // The host may read or write a device variable that no kernel names.
            Kind::Variable => it.is_device || (it.is_const || it.is_constexpr) && is_named(),
            Kind::Class | Kind::Alias => {
                is_member || it.is_device || it.names.is_empty() || is_named()
            }
            Kind::UsingNamespace => it.names.iter().any(|name| self.namespaces.contains(name)),
            Kind::Assertion => has_all(declared),
        }
    }
}

impl Reached<'_> {
    /// Whether kept code mentions a name, or may put it together with `##`.
    pub fn has(&self, name: Word<'_>) -> bool {
        const LONGEST: usize = 200;
        if self.words.contains(name) || !self.words.contains(&b"##"[..]) || name.len() > LONGEST {
            return self.words.contains(name);
        }
        // The offsets up to which the name can be made of words that are mentioned.
        let mut ends = vec![0];
        for end in 1..=name.len() {
            if ends.iter().any(|&start| self.words.contains(&name[start..end])) {
                ends.push(end);
            }
        }
        ends.last() == Some(&name.len())
    }
}
