//! Turns C++ names into Rust's.

use std::collections::HashSet;

/// Rust's keywords and primitive types, and the names that the generated code has in scope.
const RESERVED: &str = "_ abstract as async await become box break const continue crate do dyn else enum extern \
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self Self \
    static struct super trait true try type typeof unsafe unsized use virtual where while yield \
    bool f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize Err None Ok Some MODULE";

/// The names that one scope has given out.
#[derive(Clone)]
pub(super) struct Scope(HashSet<String>);

impl Scope {
    pub(super) fn new() -> Self {
        Self(RESERVED.split(' ').map(String::from).collect())
    }

    /// A new identifier for a name such as `ns::scale<float, -4>`. A taken one gets underscores.
    pub(super) fn add(&mut self, name: &str) -> String {
        let name = name.replace('-', " minus ").replace('*', " ptr ");
        let words = name
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|it| !it.is_empty());
        let mut name = words
            .enumerate()
            .map(|(index, it)| if index > 0 { it.trim_start_matches('_') } else { it })
            .collect::<Vec<_>>()
            .join("_");
        if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            name.insert(0, '_');
        }
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}
