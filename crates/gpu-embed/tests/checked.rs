//! The kernels on a checking device, with a small model of made-up weights.

#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;

use anyhow::Result;
use gpu_embed::{Batch, Encoder};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use streamexec::bytemuck::cast_slice;
use streamexec::host::HostOptions;

const CONFIG: &str = r#"{"model_type": "bert", "hidden_act": "gelu", "hidden_size": 128,
    "vocab_size": 9, "intermediate_size": 256, "num_attention_heads": 4, "num_hidden_layers": 1,
    "layer_norm_eps": 1e-6, "max_position_embeddings": 256}"#;

fn write_model(folder: &Path) -> Result<()> {
    let tables = [("word", 9), ("position", 256), ("token_type", 1)];
    let mut shapes: Vec<_> = tables
        .map(|(kind, rows)| (format!("embeddings.{kind}_embeddings.weight"), vec![rows, 128]))
        .into();
    let layer = [
        ("attention.self.query", &[128, 128][..]),
        ("attention.self.key", &[128, 128]),
        ("attention.self.value", &[128, 128]),
        ("attention.output.dense", &[128, 128]),
        ("attention.output.LayerNorm", &[128]),
        ("intermediate.dense", &[256, 128]),
        ("output.dense", &[128, 256]),
        ("output.LayerNorm", &[128]),
    ];
    let layer = layer.map(|(name, shape)| (format!("encoder.layer.0.{name}"), shape));
    for (name, shape) in layer.into_iter().chain([("embeddings.LayerNorm".into(), &[128][..])]) {
        shapes.push((format!("{name}.weight"), shape.into()));
        shapes.push((format!("{name}.bias"), shape[..1].into()));
    }
    let values: Vec<f32> = (0..256 * 128).map(|at| (at * 37 % 101 - 50) as f32 / 200.0).collect();
    let tensors = shapes.into_iter().map(|(name, shape)| {
        let bytes = cast_slice(&values[..shape.iter().product()]);
        Ok((name, TensorView::new(Dtype::F32, shape, bytes)?))
    });
    let file = safetensors::serialize(tensors.collect::<Result<Vec<_>>>()?, None)?;
    fs::write(folder.join("model.safetensors"), file)?;
    Ok(fs::write(folder.join("config.json"), CONFIG)?)
}

#[test]
fn the_kernels_have_no_fault_and_give_the_same_embeddings() -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_model(folder.path())?;
    let mut batch = Batch::default();
    for len in [2, 37, 5] {
        batch.push(&(0..len).map(|at| at * 5 % 9).collect::<Vec<_>>());
    }
    let embed = |is_checked| -> Result<Vec<f32>> {
        let device = HostOptions::new().check(is_checked).open()?;
        Ok(Encoder::load(folder.path(), &device, true)?.embed(&batch)?.read()?.to_vec())
    };
    let (checked, plain) = (embed(true)?, embed(false)?);
    for (checked, plain) in checked.chunks(128).zip(plain.chunks(128)) {
        let cosine: f32 = checked.iter().zip(plain).map(|(a, b)| a * b).sum();
        assert!((0.9999..1.0001).contains(&cosine), "{cosine}");
    }
    assert_eq!(checked.len(), 3 * 128);
    Ok(())
}
