//! Reads a section's rows, and generates the kernel that computes them.
//!
//! A section is C++, in which a line that starts with `|` is a row:
//!
//! ```text
//! | f32 f32 | 4 or 1e-38 | ${powf,pow}(a, b)
//! ```
//!
//! The columns are the [inputs](super::inputs) that `a`, `b`, `c` and `d` take, the documented
//! error in units in the last place (and optionally as an absolute error), and an expression.
//! `${..}` repeats the row for each alternative. A row may end in `unless` and a condition, which is
//! true of the inputs for which CUDA promises nothing. Bounds and conditions are not recorded.

use std::fmt::Write;

use super::inputs::{Inputs, SAMPLES};
use super::values::{Bound, TYPES};

/// The length of a row's output: its type, its samples, and whether each is unspecified.
pub(super) const ROW_WORDS: usize = 1 + 2 * SAMPLES;

pub(super) struct Row {
    /// The inputs and the expression, which identify the row in a recording.
    pub(super) name: String,
    pub(super) bound: Bound,
    /// Which columns of [`Program::inputs`] are its arguments.
    pub(super) columns: std::ops::Range<usize>,
}

/// A section, ready to compile.
pub(super) struct Program {
    /// Its kernel `table(in, out)` reads `inputs`, and writes [`ROW_WORDS`] words for each row.
    pub(super) source: String,
    pub(super) rows: Vec<Row>,
    /// Columns of [`SAMPLES`] words.
    pub(super) inputs: Vec<u64>,
}

impl Program {
    pub(super) fn new(section: &str) -> Self {
        let source = format!("#define SAMPLES {SAMPLES}\n{}", include_str!("harness.cu"));
        let mut program = Self { source, rows: Vec::new(), inputs: Vec::new() };
        let mut has_types = false;
        for line in section.lines() {
            let Some(row) = line.strip_prefix("| ") else {
                writeln!(program.source, "{line}").unwrap();
                continue;
            };
            // By the first row, the section has included its headers.
            if !std::mem::replace(&mut has_types, true) {
                program.number_types();
            }
            expand(row).iter().for_each(|row| program.add(row));
        }
        program.source += "extern \"C\" __global__ void table(const u64* in, u64* out) {\n";
        for number in 0..program.rows.len() {
            writeln!(program.source, "    row<{number}>(in, out);").unwrap();
        }
        program.source += "}\n";
        program
    }

    fn number_types(&mut self) {
        for (number, name) in (1..).zip(TYPES.iter().map(|kind| kind.name)) {
            let is_narrow = name.contains("half") || name.contains("bfloat");
            let guard = if is_narrow { "defined(__CUDA_BF16_TYPES_EXIST__)" } else { "1" };
            let line =
                format!("template <> struct Type<{name}> {{ enum {{ number = {number} }}; }};");
            writeln!(self.source, "#if {guard}\n{line}\n#endif").unwrap();
        }
    }

    fn add(&mut self, row: &str) {
        let [inputs, bound, expression] = row.splitn(3, " | ").collect::<Vec<_>>()[..] else {
            panic!("the row `{row}` does not have three columns");
        };
        let (expression, unless) =
            expression.split_once(" unless ").unwrap_or((expression, "false"));
        let (first, arity) = (self.inputs.len() / SAMPLES, inputs.split(' ').count());
        write!(self.source, "ROW({}, ", self.rows.len()).unwrap();
        for (argument, inputs) in inputs.split(' ').map(Inputs::named).enumerate() {
            let (name, column) = (["a", "b", "c", "d"][argument], first + argument);
            write!(self.source, "INPUT({name}, {}, {column})", inputs.cpp_type).unwrap();
            self.inputs.extend(inputs.column(argument as u32, arity as u32));
        }
        writeln!(self.source, ", ({unless}), {expression})").unwrap();
        let name = format!("{inputs} | {expression}");
        self.rows.push(Row { name, bound: Bound::parse(bound), columns: first..first + arity });
    }
}

/// The text with each choice of its `${..}` alternatives.
fn expand(text: &str) -> Vec<String> {
    let Some((before, rest)) = text.split_once("${") else { return vec![text.to_owned()] };
    let (choices, after) = rest.split_once('}').expect("a `${` is not closed");
    choices.split(',').flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
}
