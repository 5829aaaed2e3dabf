//! `streamexec run --plugin`.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::builder::{OsStringValueParser, TypedValueParser};
use streamexec::pjrt::{Buffer, Executable, Program};

use super::PluginFlags;
use super::binding::{self, Input, Output};
use crate::argument::Argument;
use crate::commands::run::{Run as KernelRun, summarise};
use crate::memory;
use crate::output::Batch;
use crate::report::{name, say};

const ARGUMENTS: &str = "\
There is an ARG for each of the program's parameters, in order:
  TYPE:VALUE            an array with no axes: i32:7, f32:2.5, bool:true
  in:PATH               an array from an .npy or PNG file
  inout:PATH            the same, replaced by the result that the parameter is donated to
and one for each other result, in order:
  out:TYPE:SHAPE:PATH   out:f32:4x256:y.npy, or out:f32::loss.npy for no axes

Example:
  streamexec run step.mlir --plugin xla_cuda_plugin.so inout:w.npy in:x.npy out:f32::loss.npy";

#[derive(Debug, clap::Args)]
#[command(after_help = ARGUMENTS)]
pub struct Run {
    /// A StableHLO module with a function `main`, as text or MLIR bytecode
    program: PathBuf,

    /// The program's arguments and results
    #[arg(value_name = "ARG", value_parser = OsStringValueParser::new().try_map(Argument::parse))]
    arguments: Vec<Argument>,

    #[command(flatten)]
    flags: PluginFlags,

    /// Which of the plug-in's devices to run on
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,

    /// Run N times, each on the original arrays, and report the median time
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: std::num::NonZeroU16,
}

impl Run {
    pub fn execute(self) -> Result<()> {
        let kept = [(&*self.program, "program"), (&*self.flags.plugin, "plug-in")];
        let targets = KernelRun::check_outputs(&self.arguments, &kept)?;
        let program = self.compile()?;
        let (inputs, outputs) = binding::bind(&self.arguments, program.signature())?;

        let (mut times, mut results) = (Vec::new(), Vec::new());
        for _ in 0..self.repeat.get() {
            results.clear();
            times.push(run(&program, &inputs, &mut results)?);
        }
        drop(inputs);
        say(format_args!("time: {}", summarise(times)));

        let (mut batch, mut written) = (Batch::default(), Vec::new());
        for (result, Output { argument, layout, format }) in results.iter().zip(outputs) {
            let Some(target) = &targets[argument] else { continue };
            batch.add(target, |to| {
                let mut data = memory::zeroed(layout.bytes())?;
                result.download_bytes(&mut data)?;
                format.write(to, &layout, data)
            })?;
            written.push(format!("wrote: {} ({layout})", target.name));
        }
        batch.commit()?;
        written.iter().for_each(say);
        Ok(())
    }

    fn compile(&self) -> Result<Program> {
        let (file, mut module) = (name(&self.program), Vec::new());
        let read = File::open(&self.program).map_err(Into::into);
        read.and_then(|opened| memory::read_rest(opened, &mut module))
            .with_context(|| format!("cannot read `{file}`"))?;
        let device = self.flags.load()?.device(self.device)?;
        say(format_args!("device: {device} ({})", device.kind()));
        // SAFETY: this command exists to run the user's program, so the user is responsible for its
        // custom calls. A fault ends the process before any file is replaced.
        unsafe { device.compile(module) }.with_context(|| format!("`{file}`"))
    }
}

/// Runs on fresh copies of the inputs, and gives the time from the launch to the last result.
fn run(program: &Program, inputs: &[Input], results: &mut Vec<Buffer>) -> Result<Duration> {
    let device = program.device();
    let upload = |input: &Input| device.upload_bytes(&input.bytes, input.shape.clone());
    let arguments = inputs.iter().map(upload).collect::<streamexec::Result<Vec<_>>>()?;
    arguments.iter().try_for_each(Buffer::wait)?;
    let start = Instant::now();
    *results = program.run(&device, arguments).map_err(|refused| refused.error)?.into_leaves();
    results.iter().try_for_each(Buffer::wait)?;
    Ok(start.elapsed())
}
