//! Writes a tiny model with made-up weights, and a tokenizer with one token for each byte.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Map, Value, json};
use streamexec::{bf16, f16};
use tempfile::TempDir;

pub const LAYERS: usize = 2;
pub const HEADS: usize = 4;
pub const KV_HEADS: usize = 2;
pub const CONTEXT: usize = 2000;
/// The bytes, and then `<s>`.
pub const WORDS: usize = 257;

#[derive(Clone, Copy)]
pub struct Shape {
    pub hidden: usize,
    pub inner: usize,
    pub head: usize,
    pub is_tied: bool,
}

/// Rows that are loaded 16 bytes at a time, as a trained model's are.
pub const EVEN: Shape = Shape { hidden: 64, inner: 96, head: 16, is_tied: false };
pub const ODD: Shape = Shape { hidden: 37, inner: 51, head: 6, is_tied: true };

pub struct Tiny {
    pub shape: Shape,
    /// Every element type holds these values exactly.
    pub weights: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    folder: TempDir,
}

impl Tiny {
    pub fn new(shape: Shape, dtype: Dtype, shards: usize) -> Self {
        let tiny = Self { shape, weights: weights(shape), folder: tempfile::tempdir().unwrap() };
        let config = json!({
            "model_type": "llama", "vocab_size": WORDS, "hidden_size": shape.hidden,
            "intermediate_size": shape.inner, "num_hidden_layers": LAYERS, "head_dim": shape.head,
            "num_attention_heads": HEADS, "num_key_value_heads": KV_HEADS, "rms_norm_eps": 1e-5,
            "max_position_embeddings": CONTEXT, "tie_word_embeddings": shape.is_tied,
            "rope_theta": 500,
            "rope_scaling": {
                "rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
                "original_max_position_embeddings": 64,
            },
        });
        tiny.write("config.json", config);
        tiny.write("tokenizer.json", tokenizer());
        let template = "{{ bos_token }}{% for it in messages %}[{{ it.content }}]{% endfor %}";
        tiny.write("tokenizer_config.json", json!({"bos_token": "<s>", "chat_template": template}));
        tiny.write_weights(dtype, shards);
        tiny
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, file: &str, content: impl ToString) {
        fs::write(self.path().join(file), content.to_string()).unwrap();
    }

    pub fn configure(&self, key: &str, value: impl Into<Value>) {
        let file = fs::read(self.path().join("config.json")).unwrap();
        let mut config: Value = serde_json::from_slice(&file).unwrap();
        config[key] = value.into();
        self.write("config.json", config);
    }

    fn write_weights(&self, dtype: Dtype, shards: usize) {
        let stored = |&value: &f32| match dtype {
            Dtype::BF16 => bf16::from_f32(value).to_le_bytes().to_vec(),
            Dtype::F16 => f16::from_f32(value).to_le_bytes().to_vec(),
            _ => value.to_le_bytes().to_vec(),
        };
        let mut index = Map::new();
        for shard in 0..shards {
            let file = format!("model{}.safetensors", "-more".repeat(shard + shards - 1));
            let own = self.weights.iter().skip(shard).step_by(shards);
            let own: Vec<(_, _, Vec<u8>)> = own
                .map(|(name, (shape, values))| {
                    (name, shape, values.iter().flat_map(stored).collect())
                })
                .collect();
            index.extend(own.iter().map(|it| (it.0.clone(), file.clone().into())));
            let tensors = own.iter().map(|(name, shape, bytes)| {
                (name, TensorView::new(dtype, shape.to_vec(), bytes).unwrap())
            });
            fs::write(self.path().join(file), safetensors::serialize(tensors, None).unwrap())
                .unwrap();
        }
        if shards > 1 {
            self.write("model.safetensors.index.json", json!({"weight_map": index}));
        }
    }
}

fn weights(shape: Shape) -> BTreeMap<String, (Vec<usize>, Vec<f32>)> {
    let Shape { hidden, inner, head, is_tied } = shape;
    let mut shapes = vec![
        ("model.embed_tokens".into(), vec![WORDS, hidden]),
        ("model.norm".into(), vec![hidden]),
    ];
    shapes.extend((!is_tied).then(|| ("lm_head".to_owned(), vec![WORDS, hidden])));
    for layer in 0..LAYERS {
        let own = [
            ("input_layernorm", vec![hidden]),
            ("self_attn.q_proj", vec![HEADS * head, hidden]),
            ("self_attn.k_proj", vec![KV_HEADS * head, hidden]),
            ("self_attn.v_proj", vec![KV_HEADS * head, hidden]),
            ("self_attn.o_proj", vec![hidden, HEADS * head]),
            ("post_attention_layernorm", vec![hidden]),
            ("mlp.gate_proj", vec![inner, hidden]),
            ("mlp.up_proj", vec![inner, hidden]),
            ("mlp.down_proj", vec![hidden, inner]),
        ];
        shapes.extend(own.map(|(name, shape)| (format!("model.layers.{layer}.{name}"), shape)));
    }
    let mut state = 1u32;
    let mut filled = |(name, shape): (String, Vec<usize>)| {
        let mean = if shape.len() == 1 { 1.0 } else { 0.0 };
        let values = (0..shape.iter().product()).map(|_| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            mean + ((state >> 26) as f32 - 32.0) / 128.0
        });
        let values = values.collect();
        (name + ".weight", (shape, values))
    };
    shapes.into_iter().map(&mut filled).collect()
}

fn tokenizer() -> Value {
    let name = |byte: u8| match byte.is_ascii() {
        true => char::from(byte).to_string(),
        false => format!("<0x{byte:02X}>"),
    };
    let bytes: Map<_, _> = (0..=255).map(|byte| (name(byte), byte.into())).collect();
    json!({
        "added_tokens": [{
            "id": 256, "content": "<s>", "special": true, "normalized": false,
            "single_word": false, "lstrip": false, "rstrip": false,
        }],
        "decoder": {"type": "ByteFallback"},
        "model": {"type": "BPE", "byte_fallback": true, "vocab": bytes, "merges": []},
    })
}
