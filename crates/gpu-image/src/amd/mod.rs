//! AMD's formats, which LLVM documents.

pub(crate) mod bundle;
pub(crate) mod code_object;
mod message_pack;
