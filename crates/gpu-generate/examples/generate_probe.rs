//! Runs a model greedily on token ids, for `tests/reference/generate.py`.
//!
//! usage: generate_probe FOLDER ID,ID,... STEPS graph|launches [LOGITS.f32]
//!
//! It prints JSON with the tokens, the times of a warm run and the device's memory. With a file, it
//! makes one run, and writes the logits of every token there.

use std::fs::File;
use std::io::Write;
use std::time::Instant;

use anyhow::{Result, bail};
use gpu_generate::{Config, Settings};
use streamexec::bytemuck::cast_slice;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, folder, ids, steps, mode, file @ ..] = &arguments[..] else {
        bail!("usage: generate_probe FOLDER ID,ID,... STEPS graph|launches [LOGITS.f32]");
    };
    let prompt = ids.split(',').map(str::parse).collect::<Result<Vec<u32>, _>>()?;
    let (folder, steps, device) = (folder.as_ref(), steps.parse()?, streamexec::default_device()?);
    let (capacity, uses_graph) = (prompt.len() + steps, mode == "graph");
    let settings = Settings { capacity, temperature: 0.0, top_p: 1.0, seed: 0, uses_graph };
    let mut model = gpu_generate::load(folder, Config::read(folder)?, &device, settings)?;
    let mut file = file.first().map(File::create).transpose()?;

    let (mut prefills, mut decodes, mut tokens) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..if file.is_some() { 1 } else { 3 } {
        let started = Instant::now();
        let mut last = model.prefill(&prompt)?;
        last.read()?;
        prefills.push(started.elapsed().as_secs_f64());
        let started = Instant::now();
        tokens.clear();
        for step in 0..=steps {
            if let Some(file) = &mut file {
                file.write_all(cast_slice(&model.logits()?))?;
            }
            let next = (step < steps).then(|| model.step()).transpose()?;
            tokens.push(last.read()?[0]);
            last = next.unwrap_or(last);
        }
        decodes.push(started.elapsed().as_secs_f64());
    }
    let reserved = device.memory_stats().reserved;
    let report = serde_json::json!({
        "tokens": tokens, "prefill": prefills, "decode": decodes, "reserved": reserved,
    });
    println!("{report}");
    Ok(())
}
