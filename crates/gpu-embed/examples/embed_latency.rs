//! Prints the median time, in microseconds, from one sentence's 32 tokens to its embedding on the host.
//!
//! usage: embed_latency MODEL_FOLDER

use std::time::Instant;

use anyhow::{Context, Result};
use gpu_embed::{Batch, Encoder};

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).context("name the model's folder")?;
    let mut encoder = Encoder::load(folder.as_ref(), &streamexec::default_device()?, false)?;
    let time = |first: u32| -> Result<_> {
        let (start, mut batch) = (Instant::now(), Batch::default());
        batch.push(&Vec::from_iter(first..first + 32));
        encoder.embed(&batch)?.read()?;
        Ok(start.elapsed())
    };
    let mut times = (1000..2000).map(time).collect::<Result<Vec<_>>>()?;
    times.sort();
    println!("{:.1}", times[times.len() / 2].as_secs_f64() * 1e6);
    Ok(())
}
