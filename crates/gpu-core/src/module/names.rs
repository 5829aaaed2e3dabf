//! Finds the symbol that a name in the source stands for.

use cpp_demangle::{DemangleOptions, Symbol};

use crate::value::c_type::CType;

/// The symbols of one kind in a module, with how the source spells each.
#[derive(Debug)]
pub struct Names(Vec<Name>);

#[derive(Debug)]
struct Name {
    symbol: String,
    /// Such as `ns::scale<float>`.
    plain: String,
    /// Such as `ns::scale<float>(float*, int)`.
    full: String,
}

impl Names {
    /// Demangles the symbols.
    pub fn new(symbols: Vec<String>) -> Self {
        Self(symbols.into_iter().map(Name::new).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The shortest name that tells each symbol from the others, sorted.
    pub fn list(&self) -> Vec<&str> {
        let mut counts = std::collections::HashMap::<&str, usize>::new();
        self.0.iter().for_each(|name| *counts.entry(&name.plain).or_default() += 1);
        let shortest = |name: &'_ Name| counts[name.plain.as_str()] == 1;
        let mut list: Vec<&str> = self
            .0
            .iter()
            .map(|name| if shortest(name) { &*name.plain } else { &*name.full })
            .collect();
        list.sort_unstable();
        list
    }

    /// The parameters' types, if `wanted` names one function whose symbol is mangled.
    pub fn types(&self, wanted: &str) -> Option<Vec<CType>> {
        let [(_, full)] = self.find(wanted)[..] else { return None };
        CType::parse_params(full)
    }

    /// The symbols that `wanted` names best, each with its full spelling.
    pub(super) fn find(&self, wanted: &str) -> Vec<(&str, &str)> {
        let squeezed = squeeze(wanted);
        let in_namespace = format!("::{squeezed}");
        let rules: [&dyn Fn(&Name) -> bool; 3] = [
            &|name| name.symbol == wanted,
            &|name| squeeze(&name.plain) == squeezed || squeeze(&name.full) == squeezed,
            // Namespaces and template arguments can be left out.
            &|name| {
                let plain = squeeze(&name.plain);
                let template = plain.split('<').next().unwrap_or_default();
                [&plain, template, &squeeze(&name.full)]
                    .iter()
                    .any(|text| **text == squeezed || text.ends_with(&in_namespace))
            },
        ];
        let matches = |rule: &dyn Fn(&Name) -> bool| -> Vec<_> {
            self.0
                .iter()
                .filter(|name| rule(name))
                .map(|name| (&*name.symbol, &*name.full))
                .collect()
        };
        rules.into_iter().map(matches).find(|found| !found.is_empty()).unwrap_or_default()
    }
}

/// A symbol as the source would spell it.
pub(super) fn demangled(symbol: &str) -> String {
    let spelled = symbol.starts_with("_Z").then(|| {
        let options = DemangleOptions::new().no_return_type();
        Symbol::new(symbol).ok()?.demangle_with_options(&options).ok()
    });
    spelled.flatten().as_deref().unwrap_or(symbol).replace("(anonymous namespace)::", "")
}

impl Name {
    fn new(symbol: String) -> Self {
        let full = demangled(&symbol);
        Self { plain: without_params(&full).to_owned(), full, symbol }
    }
}

fn without_params(full: &str) -> &str {
    let mut depth = 0;
    for (index, c) in full.char_indices().rev() {
        depth += i32::from(c == ')') - i32::from(c == '(');
        if depth == 0 {
            return if c == '(' { &full[..index] } else { full };
        }
    }
    full
}

/// Spacing differs between people and demanglers.
fn squeeze(text: &str) -> String {
    text.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names() -> Names {
        let symbols = [
            "saxpy",
            "_Z4blurPfi",
            "_Z4blurPdi",
            "_ZN2ns5scaleIfEEvPT_",
            "_ZN12_GLOBAL__N_16hiddenEPf",
            "_Z4tileIjLi3EEvPT_",
            "_Z4tileIjLi4EEvPT_",
            "host::spelled<int>(int*)",
        ];
        Names::new(symbols.map(String::from).to_vec())
    }

    #[test]
    fn a_kernel_is_found_as_the_source_spells_it() {
        let names = names();
        for (wanted, symbol) in [
            ("saxpy", "saxpy"),
            ("_Z4blurPfi", "_Z4blurPfi"),
            ("blur(double *, int)", "_Z4blurPdi"),
            ("ns::scale<float>", "_ZN2ns5scaleIfEEvPT_"),
            ("scale<float>(float*)", "_ZN2ns5scaleIfEEvPT_"),
            ("scale", "_ZN2ns5scaleIfEEvPT_"),
            ("hidden", "_ZN12_GLOBAL__N_16hiddenEPf"),
            ("tile<unsigned int,3>", "_Z4tileIjLi3EEvPT_"),
            ("spelled<int>", "host::spelled<int>(int*)"),
        ] {
            let found: Vec<_> = names.find(wanted).into_iter().map(|(symbol, _)| symbol).collect();
            assert_eq!(found, [symbol], "{wanted}");
        }
    }

    #[test]
    fn overloads_are_all_found_and_near_misses_are_not() {
        let names = names();
        assert_eq!(names.find("blur").len(), 2);
        assert_eq!(names.find("tile").len(), 2);
        for wanted in ["", "axpy", "cale", "scale<double>"] {
            assert!(names.find(wanted).is_empty(), "{wanted}");
        }
    }

    #[test]
    fn every_listed_name_finds_one_kernel() {
        let names = names();
        let list = names.list();
        assert!(list.contains(&"blur(float*, int)") && list.contains(&"ns::scale<float>"));
        assert!(list.iter().all(|name| names.find(name).len() == 1), "{list:?}");
    }
}
