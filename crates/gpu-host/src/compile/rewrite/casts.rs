//! Makes a cast of a float to an integer type saturate, as it does on a GPU.
//!
//! GCC has no option for that. So the operand of each cast that names an integer type goes through
//! `__se::Cast` of `undefined.h`, which leaves operands of other types alone. Implicit conversions
//! cannot be seen here.

use super::Rewriter;

/// What the names of the integer types are made of.
const INTEGER_WORDS: &[&str] = &[
    "signed", "unsigned", "char", "short", "int", "long", "uint", "ushort", "ulong", "uchar",
    "size_t", "int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t",
    "uint64_t",
];

/// The only words that an expression can directly follow.
const BEFORE_EXPRESSION: &[&str] = &["return", "else", "do"];

/// Words that follow a list of parameters, which `(int)` can be too.
const AFTER_PARAMETERS: &[&str] = &[
    "const",
    "volatile",
    "noexcept",
    "throw",
    "mutable",
    "constexpr",
    "override",
    "final",
    "requires",
    "try",
    "asm",
    "__asm",
    "__asm__",
    "__attribute__",
];

/// Operators after which `int(x)` can only be an expression, and never a declaration or a type.
const OPERATORS: &[&str] = &["=", "+", "-", "*", "/", "%", "?", "[", "return"];

impl Rewriter<'_> {
    /// Looks at a token that may start the name of an integer type.
    pub(super) fn cast(&mut self, at: usize) {
        let tokens = &self.tokens;
        let before = at.wrapping_sub(1);
        if self.depth == 0 || !tokens.is_any(at, INTEGER_WORDS) || self.markers.is_system(at) {
            return;
        }
        let end = (at..).find(|&at| !tokens.is_any(at, INTEGER_WORDS)).unwrap_or(at);
        let cast = format!("::__se::Cast<{}>", tokens.spell(at..end));
        let is_static = tokens.is(before.wrapping_sub(1), "static_cast") && tokens.is(end, ">");
        if tokens.is(before, "(") && tokens.is(end, ")") && self.is_c_cast(before, end) {
            self.insert_after(end, format!("({cast})"));
        } else if is_static {
            self.wrap_operand(end + 1, &cast);
        } else if self.is_functional_cast(at, end) {
            self.wrap_operand(end, &cast);
        }
    }

    /// Whether the parentheses at `open` and `close` are a cast, of something that may be a float.
    fn is_c_cast(&self, open: usize, close: usize) -> bool {
        let (tokens, before, next) = (&self.tokens, open.wrapping_sub(1), close + 1);
        let follows_name = tokens.is_word(before) && !tokens.is_any(before, BEFORE_EXPRESSION);
        let has_operand = match tokens.is_word(next) {
            true => !tokens.is_any(next, AFTER_PARAMETERS),
            false => {
                tokens.is_any(next, &["(", "-", "+", "*", "::"]) || self.is_float_literal(next)
            }
        };
        has_operand && !follows_name
    }

    fn is_float_literal(&self, at: usize) -> bool {
        let text = self.tokens.text(at);
        let is_decimal = text.first().is_some_and(u8::is_ascii_digit) && !text.starts_with(b"0x");
        is_decimal && text.iter().any(|byte| b".eE".contains(byte))
    }

    /// Whether the type's name, from `at` to `end`, starts a cast such as `int(x)`.
    fn is_functional_cast(&self, at: usize, end: usize) -> bool {
        let (tokens, before) = (&self.tokens, at.wrapping_sub(1));
        let after = tokens.skip(end);
        // As an argument, `int(x)` could declare a parameter or be a function type. `int(x + 1)` cannot.
        let computes = |at| {
            tokens.is_any(at, &["+", "-", "/"])
                || (tokens.is(at, "*") && self.is_float_literal(at + 1))
        };
        let is_argument = tokens.is_any(before, &["(", ","])
            && tokens.outermost(end + 1..after - 1).any(computes);
        let is_operand =
            tokens.is_any(before, OPERATORS) && !tokens.is_any(self.start, &["using", "template"]);
        end == at + 1
            && tokens.is(end, "(")
            && !tokens.is(end + 1, ")")
            && (is_argument || is_operand)
    }

    /// Sends what is in the parentheses at `open` through `cast`.
    fn wrap_operand(&mut self, open: usize, cast: &str) {
        let close = self.tokens.skip(open) - 1;
        if self.tokens.is(open, "(") && self.tokens.is(close, ")") {
            self.insert_after(open, format!("({cast})("));
            self.insert_after(close, ")");
        }
    }
}
