//! Compiles the kernels for one model's sizes and one device.

use streamexec::math::Float;
use streamexec::math::backend::Element;
use streamexec::{CompileOptions, Device, Grid, Module, Result};

use crate::Config;

const SOURCE: &str = r#"
#include "common.cuh"
#include "attention.cuh"
#include "decode.cuh"
#include "prefill.cuh"
#include "sample.cuh"
"#;

/// How the kernels divide their work among threads. On a CPU, sharing one row or one head between
/// threads only adds shuffles and barriers, so there a thread takes all of it.
#[derive(Clone, Copy)]
pub struct Split {
    /// The threads that share a row of a matrix.
    pub lanes: usize,
    /// The threads of a block that reduces a whole vector.
    pub reducers: usize,
    /// The threads that share a key or a value.
    key_lanes: usize,
    /// The threads of a block that attends for one head.
    pub attenders: usize,
    /// The most blocks that share a head's keys.
    pub key_blocks: usize,
    /// The threads of any other block.
    block: usize,
}

impl Split {
    pub fn new(device: &Device, config: &Config) -> Self {
        if device.info().backend == "host" {
            return Self {
                lanes: 1,
                reducers: 1,
                key_lanes: 1,
                attenders: 1,
                key_blocks: 1,
                block: 16,
            };
        }
        // A thread loads eight of a head's elements at once, if that leaves a power of two of threads.
        let key_lanes = 1 << config.head.trailing_zeros().saturating_sub(3);
        // A block's partial sums must fit in shared memory.
        let attenders = if config.head / key_lanes <= 8 { 512 } else { 32 };
        let key_blocks = (2 * device.info().processors as usize).div_ceil(config.heads).min(16);
        Self { lanes: 32, reducers: 1024, key_lanes, attenders, key_blocks, block: 128 }
    }

    /// A grid with at least `width` threads for each of `rows`.
    pub fn threads(self, width: usize, rows: usize) -> Grid {
        Grid::new([width.div_ceil(self.block), rows], self.block)
    }
}

/// The sizes become constants, so that loops unroll and divisions are cheap.
pub fn compile<T: Float>(device: &Device, config: &Config, split: Split) -> Result<Module> {
    let element = match T::ELEMENT {
        Element::Bf16 => "__nv_bfloat16",
        Element::F16 => "__half",
        _ => "float",
    };
    let sizes = [
        ("WORDS", config.words),
        ("HIDDEN", config.hidden),
        ("INNER", config.inner),
        ("LAYERS", config.layers),
        ("HEADS", config.heads),
        ("KV_HEADS", config.kv_heads),
        ("HEAD", config.head),
        ("LANES", split.lanes),
        ("REDUCERS", split.reducers),
        ("KEY_LANES", split.key_lanes),
        ("ATTENDERS", split.attenders),
    ];
    let options = CompileOptions::new()
        .header("common.cuh", include_str!("common.cuh"))
        .header("attention.cuh", include_str!("attention.cuh"))
        .header("decode.cuh", include_str!("decode.cuh"))
        .header("prefill.cuh", include_str!("prefill.cuh"))
        .header("sample.cuh", include_str!("sample.cuh"))
        // A CPU's compiler vectorises a sum only if it may reorder it.
        .fast_math(device.info().backend == "host")
        .define("ELEMENT", element)
        .define("EPSILON", format!("{:e}f", config.epsilon));
    let options =
        sizes.iter().fold(options, |all, (name, size)| all.define(*name, size.to_string()));
    device.compile_with(SOURCE, &options)
}
