//! Records the expected values of the conformance suite's differential table, on an NVIDIA GPU of
//! sm_90 or later with CUDA 13:
//!
//! ```sh
//! cargo run -p gpu-cuda --example record_table -- /usr/local/cuda/include \
//!     crates/gpu-conformance/src/language/table/expected [SECTION...]
//! ```
//!
//! It refuses if the toolkit declares a function that the table lacks. After recording a section, it
//! lists the rows that the built-in headers compute otherwise.

use std::error::Error;
use std::process::ExitCode;

use gpu_conformance::language::{names_missing_from_table, record_table, table_sources};
use gpu_core::Backend;

/// The built-in headers take a different path on each.
const TARGETS: [&str; 3] = ["compute_90", "compute_80", "compute_75"];

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let [_, headers, folder, chosen @ ..] = &std::env::args().collect::<Vec<_>>()[..] else {
        eprintln!("usage: record_table CUDA_INCLUDE_FOLDER OUTPUT_FOLDER [SECTION...]");
        return Ok(ExitCode::from(2));
    };
    let missing = names_missing_from_table(headers.as_ref())?;
    if !missing.is_empty() {
        eprintln!("the table has no rows for {missing:?}");
        return Ok(ExitCode::FAILURE);
    }
    let all: Vec<_> = table_sources().map(|(name, _)| name.to_owned()).collect();
    let device = gpu_cuda::CudaBackend::new().open(0)?;
    let mut status = ExitCode::SUCCESS;
    for name in if chosen.is_empty() { &all } else { chosen } {
        let differences = record_table(&device, name, headers.as_ref(), folder.as_ref(), &TARGETS)?;
        println!("{name}: recorded, and {} rows differ", differences.len());
        for line in differences {
            println!("{line}");
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
