//! The C++ type of a kernel's parameter.

use std::fmt;

/// A C++ type, with every typedef, macro and template parameter resolved.
///
/// ```
/// use gpu_core::typed::CType;
///
/// # let device = gpu_host::new_device()?;
/// let module = device.compile("typedef float real; __global__ void k(const real* x) {}")?;
/// let floats = CType::Pointer { to: Box::new(CType::Float(4)), is_const: true };
/// assert_eq!(module.kernel("k")?.info().types, Some(vec![floats]));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CType {
    /// What a `void*` points to.
    Void,
    /// `bool`.
    Bool,
    /// A signed integer of that many bytes. `char` counts as one.
    Signed(usize),
    /// An unsigned integer of that many bytes.
    Unsigned(usize),
    /// `__half`, `float` or `double`, by its bytes.
    Float(usize),
    /// `__nv_bfloat16`.
    BFloat16,
    /// A pointer.
    Pointer {
        /// What it points to.
        to: Box<CType>,
        /// Whether that is `const`.
        is_const: bool,
    },
    /// An array of that length.
    Array(Box<CType>, usize),
    /// A struct, an enumeration or any other type, as C++ spells it.
    Named(String),
}

impl CType {
    /// Reads a type as a demangler prints it, such as `unsigned int const*`.
    pub(crate) fn parse(text: &str) -> Self {
        let (text, _) = unqualified(text);
        if let Some(inner) = text.strip_suffix('*') {
            let (inner, is_const) = unqualified(inner);
            return Self::Pointer { to: Box::new(Self::parse(inner)), is_const };
        }
        // In `T [2][3]` the first length is the outer one.
        if let Some((element, lengths)) = text.strip_suffix(']').and_then(|it| it.rsplit_once(" ["))
            && !element.ends_with(')')
            && let Ok(lengths) = lengths.rsplit("][").map(str::parse).collect::<Result<Vec<_>, _>>()
        {
            return lengths
                .into_iter()
                .fold(Self::parse(element), |it, len| Self::Array(Box::new(it), len));
        }
        match text {
            "void" => Self::Void,
            "bool" => Self::Bool,
            "char" | "signed char" => Self::Signed(1),
            "unsigned char" => Self::Unsigned(1),
            "short" => Self::Signed(2),
            "unsigned short" | "char16_t" => Self::Unsigned(2),
            "int" => Self::Signed(4),
            "unsigned int" | "char32_t" => Self::Unsigned(4),
            "long" => Self::Signed(size_of::<std::ffi::c_long>()),
            "unsigned long" => Self::Unsigned(size_of::<std::ffi::c_long>()),
            "long long" => Self::Signed(8),
            "unsigned long long" => Self::Unsigned(8),
            "__half" | "_Float16" => Self::Float(2),
            "__nv_bfloat16" | "__hip_bfloat16" => Self::BFloat16,
            "float" => Self::Float(4),
            "double" => Self::Float(8),
            other => Self::Named(other.into()),
        }
    }

    /// Reads the parameters that end a function's name or type, such as `k<int>(int*, bool)`.
    pub(crate) fn parse_params(function: &str) -> Option<Vec<Self>> {
        let mut depth = 0;
        let is_start = |&(_, c): &(usize, char)| {
            depth += i32::from(c == ')') - i32::from(c == '(');
            depth == 0
        };
        let (open, _) = function.char_indices().rev().find(is_start).filter(|it| it.1 == '(')?;
        Some(items(&function[open + 1..function.len() - 1]).map(Self::parse).collect())
    }
}

/// Takes `const`, `volatile` and `restrict` off the end, and tells whether there was a `const`.
fn unqualified(text: &str) -> (&str, bool) {
    let (mut text, mut is_const) = (text.trim(), false);
    while let Some((rest, word @ ("const" | "volatile" | "restrict"))) = text.rsplit_once(' ') {
        (text, is_const) = (rest.trim_end(), is_const || word == "const");
    }
    (text, is_const)
}

/// Splits a list at the commas that are in no brackets.
pub(crate) fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_comma = move |c: char| {
        depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c));
        c == ',' && depth == 0
    };
    list.split(is_comma).map(str::trim).filter(|item| !item.is_empty())
}

/// It is shown as Rust would write it, such as `*const f32`.
impl fmt::Display for CType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("Void"),
            Self::Bool => f.write_str("bool"),
            Self::Signed(bytes) => write!(f, "i{}", 8 * bytes),
            Self::Unsigned(bytes) => write!(f, "u{}", 8 * bytes),
            Self::Float(bytes) => write!(f, "f{}", 8 * bytes),
            Self::BFloat16 => f.write_str("bf16"),
            Self::Pointer { to, is_const } => {
                write!(f, "*{} {to}", if *is_const { "const" } else { "mut" })
            }
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Named(name) => f.write_str(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demangled_parameters_are_read_through_qualifiers_and_brackets() {
        let function = "k<Pair<int, float> >(float const* restrict, unsigned char const volatile* const*, \
                        Pair<int, float>, short [2][3], void (*)(int, int), __half*, float (*) [4])";
        let found: Vec<_> =
            CType::parse_params(function).unwrap().iter().map(CType::to_string).collect();
        let expected = "*const f32|*const *const u8|Pair<int, float>|[[i16; 3]; 2]|void (*)(int, int)|*mut f16|float (*) [4]";
        assert_eq!(found.join("|"), expected);
        assert_eq!(
            (CType::parse_params("k()"), CType::parse_params("k")),
            (Some(Vec::new()), None)
        );
    }
}
