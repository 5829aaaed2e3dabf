//! The tiny model as plain loops in `f64`.

use std::f64::consts::TAU;

use crate::tiny::{HEADS, KV_HEADS, LAYERS, Tiny};

type Vector = Vec<f64>;

/// The logits that follow each token.
pub fn logits(tiny: &Tiny, tokens: &[u32]) -> Vec<Vector> {
    let weights = |name: &str| &tiny.weights[&format!("{name}.weight")].1;
    let linear = |name: &str, x: &[f64]| -> Vector {
        let dot = |row: &[f32]| row.iter().zip(x).map(|(&a, b)| f64::from(a) * b).sum();
        weights(name).chunks(x.len()).map(dot).collect()
    };
    let norm = |name: &str, x: &[f64]| -> Vector {
        let root = (dot(x, x) / x.len() as f64 + 1e-5).sqrt();
        x.iter().zip(weights(name)).map(|(x, &scale)| x / root * f64::from(scale)).collect()
    };
    let add = |x: &mut Vector, delta: Vector| x.iter_mut().zip(delta).for_each(|(x, it)| *x += it);
    let (shape, mut caches) = (tiny.shape, vec![Vec::new(); LAYERS]);
    let after = |(position, &token): (usize, &u32)| {
        let embedding = weights("model.embed_tokens").chunks(shape.hidden).nth(token as usize);
        let mut x: Vector = embedding.unwrap().iter().map(|&it| it.into()).collect();
        for (layer, cache) in caches.iter_mut().enumerate() {
            let own = |name: &str| format!("model.layers.{layer}.{name}");
            let normed = norm(&own("input_layernorm"), &x);
            let [mut query, mut key, value] =
                ["q", "k", "v"].map(|it| linear(&own(&format!("self_attn.{it}_proj")), &normed));
            let heads = query.chunks_mut(shape.head).chain(key.chunks_mut(shape.head));
            heads.for_each(|head| rotate(head, position));
            cache.push([key, value]);
            add(&mut x, linear(&own("self_attn.o_proj"), &attend(&query, cache)));
            let normed = norm(&own("post_attention_layernorm"), &x);
            let [gate, up] = ["mlp.gate_proj", "mlp.up_proj"].map(|it| linear(&own(it), &normed));
            let inner: Vector =
                gate.iter().zip(up).map(|(g, up)| g / (1.0 + (-g).exp()) * up).collect();
            add(&mut x, linear(&own("mlp.down_proj"), &inner));
        }
        linear(
            if shape.is_tied { "model.embed_tokens" } else { "lm_head" },
            &norm("model.norm", &x),
        )
    };
    tokens.iter().enumerate().map(after).collect()
}

pub fn softmax(scores: impl Iterator<Item = f64> + Clone) -> Vector {
    let total: f64 = scores.clone().map(f64::exp).sum();
    scores.map(|score| score.exp() / total).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// RoPE with Llama 3's scaling, by the constants of the tiny model's `config.json`.
fn rotate(head: &mut [f64], position: usize) {
    let half = head.len() / 2;
    for pair in 0..half {
        let plain = 500f64.powf(-(pair as f64) / half as f64);
        let frequency = match TAU / plain {
            ..16.0 => plain,
            64.0.. => plain / 8.0,
            wavelength => plain / 8.0 + (64.0 / wavelength - 1.0) / 3.0 * (plain - plain / 8.0),
        };
        let ((sin, cos), a, b) =
            ((frequency * position as f64).sin_cos(), head[pair], head[pair + half]);
        (head[pair], head[pair + half]) = (a * cos - b * sin, b * cos + a * sin);
    }
}

fn attend(queries: &[f64], cache: &[[Vector; 2]]) -> Vector {
    let (width, mut attended) = (queries.len() / HEADS, Vec::new());
    for (head, query) in queries.chunks(width).enumerate() {
        let start = head / (HEADS / KV_HEADS) * width;
        let score = |[key, _]: &[Vector; 2]| dot(query, &key[start..]) / (width as f64).sqrt();
        let weights = softmax(cache.iter().map(score).collect::<Vector>().into_iter());
        let mix = |at: usize| {
            weights.iter().zip(cache).map(|(it, [_, value])| it * value[at]).sum::<f64>()
        };
        attended.extend((start..start + width).map(mix));
    }
    attended
}
