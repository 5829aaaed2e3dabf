//! The structs and enumerations that kernels take.

use gpu_core::typed::{CType, Layout, Probe};
use gpu_core::{Error, ErrorKind, Result};

use super::Kernel;
use super::rust::built_in;
use super::text::{Declarations, Variable};

pub(super) struct Record {
    pub(super) name: String,
    pub(super) layout: Layout,
    pub(super) members: Vec<Member>,
}

impl Record {
    pub(super) fn is_enum(&self) -> bool {
        !matches!(self.layout.stored_as, CType::Named(_))
    }
}

pub(super) struct Member {
    pub(super) name: String,
    pub(super) of: CType,
    /// A field's offset, or an enumerator's value.
    pub(super) number: u64,
    pub(super) size: u64,
}

/// A type to describe, with the parameter that led to it.
#[derive(Clone)]
struct Wanted {
    name: String,
    user: String,
}

impl Wanted {
    /// The type that Rust must define to express `of`. A pointer within memory is a plain address.
    fn within(of: &CType, user: &str) -> Option<Self> {
        match of {
            CType::Array(element, _) => Self::within(element, user),
            CType::Named(name) if built_in(name).is_none() => {
                Some(Self { name: name.clone(), user: user.into() })
            }
            _ => None,
        }
    }

    fn refusal(&self, reason: &str) -> Error {
        let Self { name, user } = self;
        Error::new(
            ErrorKind::Unsupported,
            format!("cannot bind {user}, which needs the type `{name}`: {reason}"),
        )
        .with_remedy(
            "use numbers, pointers, enumerations and plain structs, or launch this kernel untyped",
        )
    }
}

/// Every type that the kernels need. Each level of nesting takes two compiles.
pub(super) fn describe(
    probe: &Probe<'_>,
    text: &Declarations,
    kernels: &[Kernel],
) -> Result<Vec<Record>> {
    let mut wanted = Vec::new();
    for Kernel { name, params, .. } in kernels {
        for (index, param) in params.iter().enumerate() {
            let user = format!("parameter {} (`{}`) of the kernel `{name}`", index + 1, param.name)
                .replace(" (``)", "");
            let of = if let CType::Pointer { to, .. } = &param.of { to } else { &param.of };
            wanted.extend(Wanted::within(of, &user));
        }
    }
    let mut records = Vec::<Record>::new();
    loop {
        wanted.sort_by(|a, b| a.name.cmp(&b.name));
        wanted.dedup_by(|a, b| a.name == b.name);
        wanted.retain(|it| records.iter().all(|known| known.name != it.name));
        if wanted.is_empty() {
            return Ok(records);
        }
        // One failure spoils the whole compile, so the types are then asked about one by one.
        let alone =
            |it: &Wanted| level(probe, text, std::slice::from_ref(it)).map(|mut one| one.remove(0));
        let found = level(probe, text, &wanted).or_else(|_| wanted.iter().map(alone).collect())?;
        let inner = found.iter().zip(&wanted).flat_map(|(record, outer)| {
            record.members.iter().filter_map(|member| Wanted::within(&member.of, &outer.user))
        });
        wanted = inner.collect();
        records.extend(found);
    }
}

/// An error is worded as if the first type were its cause.
fn level(probe: &Probe<'_>, text: &Declarations, wanted: &[Wanted]) -> Result<Vec<Record>> {
    let blame = |error: Error| match error
        .message()
        .lines()
        .skip(1)
        .find_map(|line| line.split_once("error: "))
    {
        Some((_, cause)) => {
            wanted[0].refusal(&format!("it is no plain struct, as the compiler says: {cause}"))
        }
        None => error,
    };
    let layouts =
        probe.layouts(&wanted.iter().map(|it| &*it.name).collect::<Vec<_>>()).map_err(blame)?;
    let record = |(it, layout): (&Wanted, Layout)| Record {
        name: it.name.clone(),
        layout,
        members: Vec::new(),
    };
    let mut records: Vec<_> = wanted.iter().zip(layouts).map(record).collect();
    let declared: Vec<Vec<Variable>> = wanted
        .iter()
        .map(|it| text.members(&it.name).map_or_else(|| vector_fields(&it.name), <[_]>::to_vec))
        .collect();
    let asked = records.iter().zip(&declared).flat_map(|(record, all)| {
        all.iter().map(|it| (&*record.name, &*it.name, record.is_enum()))
    });
    let mut answers = probe.members(&asked.collect::<Vec<_>>()).map_err(blame)?.into_iter();
    for ((record, declared), wanted) in records.iter_mut().zip(declared).zip(wanted) {
        let member = |(variable, (of, numbers)): (Variable, (CType, Vec<u64>))| Member {
            of: variable.refine(of),
            name: variable.name,
            number: numbers.first().copied().unwrap_or(0),
            size: numbers.get(1).copied().unwrap_or(0),
        };
        record.members = declared.into_iter().zip(answers.by_ref()).map(member).collect();
        if !record.is_enum() && !is_covered(record) {
            return Err(wanted.refusal(
                "it is no struct whose fields are all spelled out, with only padding between them",
            ));
        }
    }
    Ok(records)
}

/// The fields of CUDA's own vector types, such as `float4`, `dim3` and `__half2`.
fn vector_fields(name: &str) -> Vec<Variable> {
    let count = name.chars().last().and_then(|last| last.to_digit(10)).unwrap_or(0);
    ["x", "y", "z", "w"].into_iter().take(count as usize).map(Variable::named).collect()
}

/// Whether no gap is larger than alignment explains. A larger one hides a base class or a field.
fn is_covered(Record { layout, members, .. }: &Record) -> bool {
    let (size, align) = (layout.size as u64, layout.align as u64);
    let next = |end: u64, field: &Member| {
        let most = (1 << field.number.trailing_zeros().min(16)).min(align);
        (end..end + most).contains(&field.number).then_some(field.number + field.size)
    };
    members.iter().try_fold(0, next).is_some_and(|end| end.next_multiple_of(align) == size)
}
