//! Compiles the kernels, and records the encoder.

use streamexec::exec::Recorded;
use streamexec::{CompileOptions, Device, Module, Result};

use crate::MAX_TOKENS;
use crate::config::Config;
use crate::weights::Weights;

/// The kernels' functions differ by element type, so the code that calls them is built for each.
macro_rules! variant {
    ($variant:ident, $name:literal, $real:ty) => {
        #[path = "."]
        mod $variant {
            type Real = $real;

            mod kernels {
                streamexec::bindings!($name);
            }

            #[allow(clippy::duplicate_mod)]
            #[path = "steps.rs"]
            mod steps;

            pub(super) use steps::record;
        }
    };
}

variant!(single, "single", f32);
variant!(half, "half", streamexec::f16);

#[derive(Debug)]
pub struct Kernels {
    module: Module,
    pub is_half: bool,
    pub is_host: bool,
}

impl Kernels {
    pub fn compile(device: &Device, config: &Config, is_portable: bool) -> Result<Self> {
        let info = device.info();
        let capability =
            info.target.strip_prefix("sm_").and_then(|number| number.parse::<u32>().ok());
        let (is_half, is_host) = (!is_portable && capability >= Some(80), info.backend == "host");
        let (row_lanes, key_lanes) = lanes(is_host);
        let numbers = [
            ("HIDDEN", config.hidden_size),
            ("HEADS", config.num_attention_heads),
            ("WORDS", config.vocab_size),
            ("POSITIONS", MAX_TOKENS),
            ("ROW_LANES", row_lanes),
            ("KEY_LANES", key_lanes),
            ("TENSOR_CORES", is_half.into()),
        ];
        let options = CompileOptions::new()
            .file_name("kernels.cu")
            .header("linear.cuh", include_str!("linear.cuh"));
        let options = numbers
            .iter()
            .fold(options, |all, (name, number)| all.define(*name, number.to_string()));
        let module = device.compile_with(include_str!("kernels.cu"), &options)?;
        Ok(Self { module, is_half, is_host })
    }

    /// Records the program from a batch's tokens to its embeddings, of which there is room for
    /// `rows / 2`. `rows` is a multiple of 32, and on a GPU a power of two.
    pub fn record(&self, config: &Config, weights: &Weights, rows: usize) -> Result<Recorded> {
        let record = if self.is_half { half::record } else { single::record };
        record(self, config, weights, rows)
    }
}

/// The number of threads that share a row, and the number that share a head's keys. On a CPU,
/// splitting either only adds shuffles.
fn lanes(is_host: bool) -> (usize, usize) {
    if is_host { (1, 1) } else { (32, 8) }
}
