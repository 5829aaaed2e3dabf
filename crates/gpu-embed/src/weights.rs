//! A model's weights on a device.

use std::path::Path;

use anyhow::Result;
use streamexec::{Stream, View};
use streamexec_model_kit::checkpoint::{Checkpoint, Dtype, Loader, Tensor};

use crate::MAX_TOKENS;
use crate::config::Config;

/// A linear layer's matrix or a layer norm's scales, and then its bias. A matrix has the kernels'
/// element type, and everything else is `f32`.
#[derive(Debug)]
pub struct Affine(pub View<u8>, pub View<u8>);

#[derive(Debug)]
pub struct Layer {
    pub qkv: Affine,
    pub attention_output: Affine,
    pub first_norm: Affine,
    pub intermediate: Affine,
    pub output: Affine,
    pub second_norm: Affine,
}

#[derive(Debug)]
pub struct Weights {
    pub words: View<u8>,
    /// In `f32`, with the first token type's row added to each.
    pub positions: View<u8>,
    pub norm: Affine,
    pub layers: Vec<Layer>,
}

impl Weights {
    /// Uploads the weights. `is_half` says whether the kernels' element type is `f16`.
    pub fn load(folder: &Path, config: &Config, stream: &Stream, is_half: bool) -> Result<Self> {
        let (checkpoint, mut loader) = (&Checkpoint::open(folder)?, Loader::new(stream));
        let (hidden, inner) = (config.hidden_size, config.intermediate_size);
        let real = if is_half { Dtype::F16 } else { Dtype::F32 };
        let table = |kind: &str, rows| {
            let name = format!("embeddings.{kind}_embeddings.weight");
            tensor(checkpoint, &name)?.first_rows(rows).shaped(&[rows, hidden])
        };
        let mut positions = table("position", MAX_TOKENS)?.to_f32()?;
        let first_type = table("token_type", 1)?.to_f32()?;
        positions.iter_mut().zip(first_type.iter().cycle()).for_each(|(sum, term)| *sum += term);
        let positions = stream.upload(&positions)?.into_view().into_bytes();
        let words = loader.concatenate(&[table("word", config.vocab_size)?], real)?;

        // The weight and bias of the named layers, concatenated in that order.
        let mut affine = |names: &[String], shape: &[usize]| {
            let mut part = |suffix: &str, shape: &[usize]| {
                let find = |name| tensor(checkpoint, &format!("{name}.{suffix}"))?.shaped(shape);
                let parts = names.iter().map(find).collect::<Result<Vec<_>>>()?;
                loader.concatenate(&parts, if shape.len() > 1 { real } else { Dtype::F32 })
            };
            anyhow::Ok(Affine(part("weight", shape)?, part("bias", &shape[..1])?))
        };
        let norm = affine(&["embeddings.LayerNorm".into()], &[hidden])?;
        let layer = |index| {
            let name = |part: &str| format!("encoder.layer.{index}.{part}");
            let qkv = ["query", "key", "value"].map(|part| name(&format!("attention.self.{part}")));
            Ok(Layer {
                qkv: affine(&qkv, &[hidden, hidden])?,
                attention_output: affine(&[name("attention.output.dense")], &[hidden, hidden])?,
                first_norm: affine(&[name("attention.output.LayerNorm")], &[hidden])?,
                intermediate: affine(&[name("intermediate.dense")], &[inner, hidden])?,
                output: affine(&[name("output.dense")], &[hidden, inner])?,
                second_norm: affine(&[name("output.LayerNorm")], &[hidden])?,
            })
        };
        let layers = (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?;
        loader.finish()?;
        Ok(Self { words, positions, norm, layers })
    }
}

/// Some models save their tensors with the prefix `bert.`.
fn tensor<'a>(checkpoint: &'a Checkpoint, name: &str) -> Result<Tensor<'a>> {
    checkpoint.tensor(&format!("bert.{name}")).or_else(|_| checkpoint.tensor(name))
}
