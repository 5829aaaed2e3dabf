//! Measures streamexec beside the bare CUDA driver and cudarc.
//!
//! Each piece of [work](GROUPS) is written once, and handed to a [`Judge`]. The `gpu-bench` command
//! judges by interleaved rounds and prints ratios; `cargo bench` hands the same work to criterion.

mod contest;
mod heap;
mod peers;
mod table;
mod work;

pub use contest::{Contest, Entrant, Judge, Target};
pub use table::Table;
pub use work::{GROUPS, Group, print_load_time, print_traces, serve_as_child, serve_math};
