//! The differential table: each of CUDA's numeric functions must give what it gives on an H100 with
//! NVIDIA's own headers, in type and, within CUDA's documented error, in value.
//!
//! `rows/` lists the expressions. `expected/` has the H100's results as gzipped text: for each row a
//! line of its name, its type and its samples in hexadecimal, with tabs between those three.
//! The `record_table` example of `gpu-cuda` records them anew.

mod inputs;
mod names;
mod record;
mod rows;
mod values;

use std::collections::HashMap;

use flate2::read::GzDecoder;
use gpu_core::{CompileOptions, Device, Grid, Result};

use self::inputs::SAMPLES;
pub use self::names::names_missing_from_table;
pub use self::record::record_table;
use self::rows::{Program, ROW_WORDS, Row};
use self::values::{TYPES, Type};

struct Section {
    name: &'static str,
    rows: &'static str,
    expected: &'static [u8],
}

macro_rules! sections {
    ($($case:ident: $name:literal from $rows:literal,)*) => {
        const SECTIONS: &[Section] = &[$(Section {
            name: $name,
            rows: include_str!(concat!("rows/", $rows)),
            expected: include_bytes!(concat!("expected/", $name, ".gz")),
        }),*];
        $(pub(super) fn $case(device: &Device) -> Result<()> {
            check(device, $name)
        })*
    };
}

sections! {
    float_functions_give_nvidias_results: "float" from "float.txt",
    double_functions_give_nvidias_results: "double" from "double.txt",
    roundings_and_conversions_give_nvidias_results: "rounding" from "rounding.txt",
    integer_functions_give_nvidias_results: "integer" from "integer.txt",
    halves_give_nvidias_results: "half" from "half.txt",
    bfloats_give_nvidias_results: "bfloat16" from "half.txt",
    eight_bit_floats_give_nvidias_results: "fp8" from "fp8.txt",
    vector_types_and_constants_give_nvidias_results: "vectors" from "vectors.txt",
    atomics_give_nvidias_results: "atomics" from "atomics.txt",
    warp_operations_give_nvidias_results: "warps" from "warps.txt",
}

/// Fails to compile if the headers are not the intended ones. Only NVIDIA's have this guard.
const WHOSE_HEADERS: &str = "
#if defined(__CUDA_FP16_TYPES_EXIST__) && defined(__CUDA_FP16_H__) != defined(RECORDING)
#error the table is recorded with the headers of the CUDA toolkit, and checked with the built-in ones
#endif
";

impl Section {
    fn program(&self) -> Program {
        match self.name {
            "bfloat16" => Program::new(&self.rows.replace("half", "bfloat16")),
            _ => Program::new(self.rows),
        }
    }
}

/// The output of each row.
fn compute(device: &Device, program: &Program, options: &CompileOptions) -> Result<Vec<u64>> {
    let source = format!("{}{WHOSE_HEADERS}", program.source);
    let (stream, kernel) =
        (device.stream()?, device.compile_with(&source, options)?.kernel("table")?);
    let inputs = stream.upload(&program.inputs)?;
    let mut outputs = stream.zeros::<u64>(program.rows.len() * ROW_WORDS)?;
    // SAFETY: each of `SAMPLES` threads reads its own word of each column, and writes its own of each row.
    unsafe { stream.launch(&kernel, Grid::new(1, SAMPLES), (&inputs, &mut outputs))? };
    stream.download(&outputs)
}

/// Each row that the target has, with its type and the rest of its output.
fn results<'a>(
    program: &'a Program,
    outputs: &'a [u64],
) -> impl Iterator<Item = (&'a Row, &'static Type, &'a [u64])> {
    let rows = program.rows.iter().zip(outputs.chunks(ROW_WORDS));
    rows.filter_map(|(row, words)| {
        Some((row, &TYPES[words[0].checked_sub(1)? as usize], &words[1..]))
    })
}

/// A line for each row whose results are not those of the `recording`.
fn differences(
    device: &Device,
    program: &Program,
    outputs: &[u64],
    recording: &str,
) -> Vec<String> {
    let expected: HashMap<_, _> =
        recording.lines().filter_map(|line| line.split_once('\t')).collect();
    let difference = |(row, kind, found): (&Row, &Type, &[u64])| {
        let name = &row.name;
        let Some((expected_type, samples)) =
            expected.get(&**name).and_then(|rest| rest.split_once('\t'))
        else {
            return Some(format!("{name}: has not been recorded"));
        };
        // `size_t` is `unsigned long long` on Windows.
        let is_size = cfg!(windows) && (kind.name, expected_type) == ("u64", "ulong");
        if kind.name != expected_type && !is_size {
            return Some(format!("{name}: gives a {}, not a {expected_type}", kind.name));
        }
        let expected: Vec<_> =
            samples.split(' ').map(|word| u64::from_str_radix(word, 16).unwrap()).collect();
        let specified: Vec<_> = (0..SAMPLES).filter(|&at| found[SAMPLES + at] == 0).collect();
        if specified.len() < SAMPLES / 16 {
            return Some(format!("{name}: its condition leaves only {} samples", specified.len()));
        }
        let wrong: Vec<_> = specified
            .into_iter()
            .filter(|&at| !kind.agree(found[at], expected[at], row.bound))
            .collect();
        let examples = wrong.iter().take(3).map(|&at| {
            let inputs = row.columns.clone().map(|column| program.inputs[column * SAMPLES + at]);
            let inputs: Vec<_> = inputs.map(|word| format!("{word:#x}")).collect();
            let (found, expected) = (kind.show(found[at]), kind.show(expected[at]));
            format!("\n    sample {at}, of {}, is {found}, not {expected}", inputs.join(", "))
        });
        let examples: String = examples.collect();
        (!wrong.is_empty()).then(|| format!("{name}: {} samples differ{examples}", wrong.len()))
    };
    let comparable =
        results(program, outputs).filter(|(row, ..)| !has_other_types(device, &row.name));
    comparable.filter_map(difference).collect()
}

/// Whether a row uses a type that is not what it was where the table was recorded, on x86-64 Linux.
/// `long` has 32 bits on Windows. On AArch64 Linux, a GPU's compiler may take `char` as unsigned.
fn has_other_types(device: &Device, row: &str) -> bool {
    let (inputs, expression) = row.split_once('|').unwrap_or_default();
    let row = inputs.to_owned() + &expression.replace("long long", "").replace("signed char", "");
    row.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| {
        let stem = word.trim_end_matches(['1', '2', '3', '4', 'f']);
        cfg!(windows) && ["long", "ulong", "lrint", "lround"].contains(&stem)
            || cfg!(all(target_arch = "aarch64", target_os = "linux"))
                && word == "char"
                && device.info().backend != "host"
    })
}

fn check(device: &Device, name: &str) -> Result<()> {
    let section = SECTIONS.iter().find(|section| section.name == name).unwrap();
    let (program, options) =
        (section.program(), CompileOptions::new().file_name(format!("{name}.cu")));
    let outputs = compute(device, &program, &options)?;
    let recording = std::io::read_to_string(GzDecoder::new(section.expected)).unwrap();
    let (wrong, computed) =
        (differences(device, &program, &outputs, &recording), results(&program, &outputs).count());
    assert!(wrong.is_empty(), "{} of {computed} rows differ:\n{}", wrong.len(), wrong.join("\n"));
    assert!(computed > program.rows.len() / 2, "only {computed} rows gave a result");
    Ok(())
}

/// The name and the CUDA C++ source of each section of the differential table, for tests of a
/// compiler that has no device to run them on.
#[doc(hidden)]
pub fn table_sources() -> impl Iterator<Item = (&'static str, String)> {
    SECTIONS.iter().map(|section| (section.name, section.program().source + WHOSE_HEADERS))
}
