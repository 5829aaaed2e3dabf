//! Tests of `gpu-generate`. Those in `model` run on the default device, and the others on the CPU.

#![allow(clippy::unwrap_used)]

mod command;
mod download;
mod model;
mod reference;
mod tiny;
mod trained;
mod vocabulary;
