//! Trains with a step that was exported from JAX, donating the weights to each step.
//!
//! ```text
//! cargo run --release --example train -- PLUGIN FOLDER STEPS ROUNDS
//! ```
//!
//! `tests/reference/training.py` fills the folder, runs this, and compares it with JAX. The folder
//! has `step.mlir`, and the raw bytes of each argument in `0.bin`, `1.bin` and so on. The step takes
//! the weights and then the data, and gives the new weights and then the loss.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::Instant;

use gpu_exec::Input;
use gpu_pjrt::{Buffer, Device, Executable, Plugin, Program};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Training {
    program: Program,
    weights: Vec<Buffer>,
    data: Vec<Buffer>,
}

impl Training {
    fn new(program: Program, folder: &Path) -> Result<Self> {
        let mut weights = Vec::new();
        for (number, parameter) in program.signature().parameters().leaves().enumerate() {
            let gpu_exec::Parameter::Array(shape) = parameter else { continue };
            let bytes = fs::read(folder.join(format!("{number}.bin")))?;
            weights.push(program.device().upload_bytes(&bytes, shape.clone())?);
        }
        let donated = (0..weights.len()).map_while(|input| program.signature().output_of(input));
        let data = weights.split_off(donated.count());
        Ok(Self { program, weights, data })
    }

    /// Queues one step, and gives its loss.
    fn step(&mut self) -> Result<Buffer> {
        let weights = self.weights.drain(..).map(Input::Donated);
        let arguments: Vec<_> = weights.chain(self.data.iter().map(Input::Borrowed)).collect();
        self.weights = self.program.run(&self.program.device(), arguments)?.into_leaves();
        Ok(self.weights.pop().ok_or("the step gives no loss")?)
    }

    /// The microseconds for a step, when the loss is read after each `between` steps.
    fn time(&mut self, steps: u32, between: u32) -> Result<f64> {
        let start = Instant::now();
        for step in 1..=steps {
            let loss = self.step()?;
            if step % between == 0 {
                loss.download::<f32>()?;
            }
        }
        Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(steps))
    }

    fn addresses(&self) -> Result<Vec<usize>> {
        Ok(self.weights.iter().map(Buffer::address).collect::<gpu_core::Result<_>>()?)
    }
}

/// Prints the bytes in use on the device and in this process, if they are reported.
fn print_memory(device: Device) {
    if let Ok(memory) = device.memory_use() {
        println!("device_bytes {}", memory.in_use);
    }
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    if let Some(kib) = resident.and_then(|line| line.split_whitespace().next()) {
        println!("host_kib {kib}");
    }
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [plugin, folder, steps, rounds] = &arguments[..] else {
        return Err("usage: train PLUGIN FOLDER STEPS ROUNDS".into());
    };
    let (folder, steps, rounds) = (Path::new(folder), steps.parse()?, rounds.parse::<u32>()?);
    // SAFETY: the user has named this plug-in and this program, and so trusts their code.
    let program = unsafe {
        let device = Plugin::load(plugin, &[])?.device(0)?;
        let compiled = device.compile(fs::read(folder.join("step.mlir"))?)?;
        // A service would keep these bytes, and so compile only once.
        device.deserialize(&compiled.serialize()?)?
    };
    let device = program.device();
    eprintln!("{device:?} of {:?}", device.plugin());

    let mut training = Training::new(program, folder)?;
    let addresses = training.addresses()?;
    for _ in 0..steps {
        println!("loss {}", training.step()?.download::<f32>()?[0]);
        print_memory(device);
    }
    let kept = addresses.into_iter().zip(training.addresses()?).filter(|(old, new)| old == new);
    println!("weights_in_place {}", kept.count());
    for _ in 0..rounds {
        println!("queued_us {}", training.time(steps, steps)?);
        println!("awaited_us {}", training.time(steps, 1)?);
        print_memory(device);
    }
    Ok(())
}
