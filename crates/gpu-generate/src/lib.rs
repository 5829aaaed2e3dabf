//! A Llama-architecture language model, on streamexec's public API alone.
//!
//! This library serves the `gpu-generate` command, its tests and its benchmark. It has no stable
//! API, and is meant to be read and copied:
//!
//! | File | Job |
//! |---|---|
//! | `download.rs`, `config.rs`, `weights.rs` | From a model's name to its weights on the device. |
//! | `vocabulary.rs` | Text to tokens and back, with the chat template. |
//! | `model.rs` | The KV cache, and the graph that is replayed for each token. |
//! | `prefill.rs`, `kernels/prefill.cuh` | The prompt's tokens, many at a time, by matrix products. |
//! | `decode.rs`, `kernels/decode.cuh`, `kernels/attention.cuh` | One token, in five kernels a layer. |
//! | `kernels/sample.cuh` | Choosing the next token, on the device. |

mod config;
mod decode;
mod download;
mod kernels;
mod model;
mod prefill;
mod vocabulary;
mod weights;

#[doc(hidden)]
pub use {
    config::Config,
    download::locate,
    model::{Model, Settings, load},
    vocabulary::Vocabulary,
};
