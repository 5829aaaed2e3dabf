//! Asks a C++ compiler about types.
//!
//! Each question becomes the argument of a kernel template that is appended to the source. The
//! compiler then spells the answer in that kernel's mangled symbol.

use std::fmt::Write;

use super::names::demangled;
use crate::value::c_type::{CType, items};
use crate::{CompileOptions, Error, ErrorKind, Image, Result};

const PROBE: &str = "

#include <stddef.h>
template <class, unsigned long long...> struct __se_answer;
template <class> __global__ void __se_probe() {}
template <class T, bool = __is_enum(T)> struct __se_integer { typedef T Type; };
template <class T> struct __se_integer<T, true> { typedef __underlying_type(T) Type; };
";

/// A source, and the compiler to ask about it.
#[allow(missing_debug_implementations, missing_docs)]
pub struct Probe<'a> {
    pub source: &'a str,
    pub options: &'a CompileOptions,
    pub compile: &'a dyn Fn(&str, &CompileOptions) -> Result<Image>,
}

/// What is known of a struct or an enumeration.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Layout {
    /// An enumeration's integer type, or else the type itself.
    pub stored_as: CType,
    pub size: usize,
    pub align: usize,
}

impl Probe<'_> {
    /// Compiles for the symbols alone. The CPU's compiler spends most of its time optimising, so it
    /// is first asked not to. That fails for a source that links only once its dead code is gone.
    pub fn symbols_only(
        options: &CompileOptions,
        compile: impl Fn(&CompileOptions) -> Result<Image>,
    ) -> Result<Image> {
        compile(&options.clone().flag("host", "-O0")).or_else(|_| compile(options))
    }

    /// The parameters of each of some kernels that are not overloaded.
    pub fn params(&self, kernels: &[&str]) -> Result<Vec<Vec<CType>>> {
        let answers =
            self.ask(kernels.iter().map(|name| (format!("decltype(&{name})"), "S".into())))?;
        answers
            .iter()
            .map(|(function, _)| CType::parse_params(function).ok_or_else(|| unreadable(function)))
            .collect()
    }

    /// The layout of each type.
    pub fn layouts(&self, types: &[&str]) -> Result<Vec<Layout>> {
        let answers =
            self.ask(types.iter().map(|&name| {
                (name.into(), "__se_integer<S>::Type, sizeof(S), alignof(S)".into())
            }))?;
        let layout = |(stored_as, numbers): (String, Vec<u64>)| match numbers[..] {
            [size, align] => Ok(Layout {
                stored_as: CType::parse(&stored_as),
                size: size as usize,
                align: align as usize,
            }),
            _ => Err(unreadable(&stored_as)),
        };
        answers.into_iter().map(layout).collect()
    }

    /// For each member of a type: a field's type with its offset and size, or an enumerator's value.
    pub fn members(&self, members: &[(&str, &str, bool)]) -> Result<Vec<(CType, Vec<u64>)>> {
        let question = |&(owner, name, is_enumerator): &(&str, &str, bool)| match is_enumerator {
            true => (owner.into(), format!("void, (unsigned long long)S::{name}")),
            false => (
                owner.into(),
                format!("decltype(S::{name}), offsetof(S, {name}), sizeof(S::{name})"),
            ),
        };
        Ok(self
            .ask(members.iter().map(question))?
            .into_iter()
            .map(|(of, numbers)| (CType::parse(&of), numbers))
            .collect())
    }

    /// Each question is a type, and then a type and some numbers in which `S` stands for the first.
    fn ask(
        &self,
        questions: impl Iterator<Item = (String, String)>,
    ) -> Result<Vec<(String, Vec<u64>)>> {
        let (mut source, mut options) = (format!("{}{PROBE}", self.source), self.options.clone());
        options.instantiations.clear();
        for (index, (subject, answer)) in questions.enumerate() {
            let _ = writeln!(
                source,
                "struct __se_question{index} {{ using S = {subject}; using Answer = __se_answer<{answer}>; }};"
            );
            options.instantiations.push(format!("__se_probe<__se_question{index}::Answer>"));
        }
        if options.instantiations.is_empty() {
            return Ok(Vec::new());
        }
        let image = (self.compile)(&source, &options)?;
        let read = |question: &String| {
            let (_, symbol) = image.instantiations.iter().find(|(asked, _)| asked == question)?;
            let text = demangled(symbol);
            let (_, list) = text.split_once("__se_answer<")?;
            let mut items = items(list.rsplit_once('>')?.0.rsplit_once('>')?.0);
            let of = items.next()?.to_owned();
            let numbers =
                items.map(|it| it.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok());
            Some((of, numbers.collect::<Option<_>>()?))
        };
        options
            .instantiations
            .iter()
            .map(|question| read(question).ok_or_else(|| unreadable(question)))
            .collect()
    }
}

fn unreadable(what: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("cannot read the compiler's answer about `{what}`"))
}
