//! Sentence embeddings with a small BERT encoder, on streamexec's public API alone.
//!
//! A [`Tokenizer`] turns lines into tokens, and an [`Encoder`] turns a [`Batch`] of those into one
//! normalised vector for each line.

mod batch;
mod config;
mod download;
mod encoder;
mod lines;
mod program;
mod tokenizer;
mod weights;

pub use batch::Batch;
pub use download::download;
pub use encoder::Encoder;
pub use lines::Lines;
pub use tokenizer::Tokenizer;

/// The most tokens that are kept of a line, including its `[CLS]` and `[SEP]`.
pub const MAX_TOKENS: usize = 256;
