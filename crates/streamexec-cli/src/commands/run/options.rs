//! The command line of `streamexec run`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{OsStringValueParser, TypedValueParser};

use crate::argument::Argument;
use crate::source::CompilerFlags;

const ARGUMENTS: &str = "\
Each ARG is one of:
  TYPE:VALUE            a scalar: i32:7, f32:2.5, bool:true
  in:PATH               an array from an .npy or PNG file
  inout:PATH            the same, written back afterwards
  out:TYPE:SHAPE:PATH   an array of zeros, written afterwards: out:f32:4x256:y.npy
Types: i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64 bool. A picture is HEIGHTxWIDTH[xCHANNELS].

Example:
  streamexec run saxpy.cu saxpy --grid 4 --block 256 inout:y.npy in:x.npy f32:3 u32:1000

For a StableHLO program on a PJRT plug-in, see `streamexec run --help --plugin PATH`.";

#[derive(Debug, clap::Args)]
#[command(after_help = ARGUMENTS)]
pub struct Run {
    /// CUDA C++ source, or compiled code of any format that `inspect` reads
    pub(super) file: PathBuf,

    /// The kernel's name; a template takes its arguments, as in 'scale<float>'
    #[arg(value_parser = parse_kernel)]
    pub(super) kernel: String,

    /// The kernel's arguments, in order
    #[arg(
        value_name = "ARG",
        allow_negative_numbers = true,
        value_parser = OsStringValueParser::new().try_map(Argument::parse),
    )]
    pub(super) arguments: Vec<Argument>,

    /// Blocks along each axis
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_axes)]
    pub(super) grid: [u64; 3],

    /// Threads along each axis of a block
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_axes)]
    pub(super) block: [u64; 3],

    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    pub(super) shared: usize,

    /// Where to run [default: $STREAMEXEC_DEVICE, else the first GPU, else the CPU]
    #[arg(long, value_name = "host|cuda:N|hip:N")]
    pub(super) device: Option<String>,

    #[command(flatten)]
    pub(super) compiler: CompilerFlags,

    /// Run N times, each on the original arrays, and report the median time
    #[arg(
        long,
        value_name = "N",
        default_value_t = 1,
        value_parser = clap::value_parser!(u32).range(1..=1_000_000),
    )]
    pub(super) repeat: u32,

    /// Write a timeline of the run, with the device's times, for ui.perfetto.dev
    #[arg(long, value_name = "FILE.json")]
    pub(super) trace: Option<PathBuf>,

    /// Run on the CPU, and stop at a bad access, a race or a divergent barrier with its line
    #[arg(long)]
    pub(super) check: bool,
}

fn parse_kernel(text: &str) -> Result<String> {
    ensure!(
        !text.trim().is_empty() && !text.replace("::", "").contains(':'),
        "the kernel's name comes after the file and before the arguments"
    );
    Ok(text.trim().into())
}

fn parse_axes(text: &str) -> Result<[u64; 3]> {
    const FORM: &str = "expected one to three whole numbers, such as 64 or 16,16";
    let mut axes = [1; 3];
    for (index, len) in text.split([',', 'x']).enumerate() {
        *axes.get_mut(index).context(FORM)? = len.trim().parse().context(FORM)?;
    }
    Ok(axes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_axes_are_one() {
        assert_eq!(parse_axes("7").unwrap(), [7, 1, 1]);
        assert_eq!(parse_axes("0, 2").unwrap(), [0, 2, 1]);
        assert_eq!(parse_axes("2x3x4").unwrap(), [2, 3, 4]);
        for text in ["", "1,", "1,2,3,4", "-1", "1.5"] {
            assert!(parse_axes(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_argument_in_place_of_the_kernel_is_noticed() {
        assert!(parse_kernel("in:x.npy").is_err());
        assert!(parse_kernel("").is_err());
        assert_eq!(parse_kernel("in::scale<float>").unwrap(), "in::scale<float>");
    }
}
