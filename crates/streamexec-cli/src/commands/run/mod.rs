//! `streamexec run`.

mod kernel;
mod operand;
mod options;
mod printf;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use gpu_trace::Timeline;
use streamexec::typed::CType;
use streamexec::{ArgList, Device, ErrorKind, Grid, Kernel, Stream};

pub use options::Run;

use crate::argument::Argument;
use crate::array::Class;
use crate::output::{Batch, Target};
use crate::program::Program;
use crate::report::{Usage, milliseconds, name, say};
use crate::{memory, signals};
use operand::Operand;

impl Run {
    pub fn execute(self) -> Result<()> {
        let targets = Self::check_outputs(&self.arguments, &[(&self.file, "kernel's source")])?;
        let program = Program::read(&self.file, &self.compiler)?;
        let trace =
            self.trace.as_deref().map(|path| self.check_trace(path, &targets)).transpose()?;
        let (mut batch, timeline) = (Batch::default(), Arc::new(Timeline::new()));
        let registration = trace.as_ref().map(|_| streamexec::trace::listen(timeline.clone()));
        // A faulty kernel may have corrupted the heap. `compute` frees its buffers, so such a crash
        // comes before any file is replaced.
        let written = self.compute(&program, &targets, &mut batch)?;
        drop(registration);
        if let Some(target) = &trace {
            batch.add(target, |to| Ok(to.write_all(timeline.to_json().as_bytes())?))?;
        }
        batch.commit()?;
        written.iter().for_each(|output| say(format_args!("wrote: {output}")));
        Ok(())
    }

    /// Checks each argument's output file, if it has one. No output may overwrite one of the `kept`
    /// files, each of which comes with a description for the error.
    pub(super) fn check_outputs(
        arguments: &[Argument],
        kept: &[(&Path, &str)],
    ) -> Result<Vec<Option<Target>>> {
        let mut targets: Vec<Option<Target>> = Vec::new();
        for argument in arguments {
            let target = argument.output().map(Target::check).transpose()?;
            if let Some(target) = &target {
                let Argument { text, .. } = argument;
                if let Some((_, role)) = kept.iter().find(|(file, _)| target.replaces(file)) {
                    bail!(Usage(format!("`{text}` would overwrite the {role}")));
                }
                let clash =
                    |other: &Option<Target>| other.as_ref().is_some_and(|t| t.clashes_with(target));
                if let Some(first) = targets.iter().position(clash) {
                    let first = &arguments[first].text;
                    bail!(Usage(format!("`{first}` and `{text}` write the same file")));
                }
            }
            targets.push(target);
        }
        Ok(targets)
    }

    fn check_trace(&self, path: &Path, outputs: &[Option<Target>]) -> Result<Target> {
        let target = Target::check(path)?;
        let mut inputs = self.arguments.iter().filter_map(Argument::input).chain([&*self.file]);
        if inputs.any(|input| target.replaces(input))
            || outputs.iter().flatten().any(|it| it.clashes_with(&target))
        {
            bail!(Usage(format!("the trace would overwrite `{}`", target.name)));
        }
        Ok(target)
    }

    /// Runs the kernel, adds its outputs to `batch`, and describes them.
    fn compute<'a>(
        &self,
        program: &Program,
        targets: &'a [Option<Target>],
        batch: &mut Batch<'a>,
    ) -> Result<Vec<String>> {
        let device = self.open_device()?;
        say(format_args!("device: {} ({})", device.info(), device.info().name));
        let stream = device.stream()?;
        let module = match program {
            Program::Source(source) => signals::while_compiling(&device.info().target, || {
                kernel::build(&device, source, &self.kernel)
            })?,
            Program::Compiled(code) => kernel::load(&device, code, &self.kernel)
                .with_context(|| format!("cannot use `{}`", name(&self.file)))?,
        };
        let load = |argument| Operand::load(argument, &stream, self.repeat > 1);
        let mut operands = self.arguments.iter().map(load).collect::<Result<Vec<_>>>()?;
        self.warn_about_types(&module.param_types(&self.kernel).unwrap_or_default(), &operands);

        // On a GPU, a kernel's faults come back as errors.
        if device.info().backend == "host" {
            signals::report_crashes_as(&self.kernel);
        }
        let times = self.launch(&stream, module.kernel_ref(&self.kernel)?, &mut operands)?;
        printf::check_written()?;
        say(format_args!("time: {}", summarise(times)));

        let mut written = Vec::new();
        for (operand, target) in operands.into_iter().zip(targets) {
            if let (Operand::Array(array), Some(target)) = (operand, target) {
                batch.add(target, |to| {
                    let mut data = memory::zeroed(array.layout.bytes())?;
                    stream.download_into(&mut data, &array.buffer)?;
                    array.format.write(to, &array.layout, data)
                })?;
                written.push(format!("{} ({})", target.name, array.layout));
            }
        }
        Ok(written)
    }

    /// Warns about each argument whose type differs from the kernel's. As in C, a difference of
    /// signedness alone is accepted, and a pointer to `char` takes any bytes.
    fn warn_about_types(&self, types: &[CType], operands: &[Operand]) {
        if types.len() != operands.len() {
            return;
        }
        for (index, (of, operand)) in types.iter().zip(operands).enumerate() {
            let declared = if let CType::Pointer { to, .. } = of { to } else { of };
            let expected = match *declared {
                CType::Signed(size @ 2..) | CType::Unsigned(size @ 2..) => (size, false),
                CType::Float(size) => (size, true),
                _ => continue,
            };
            let given = operand.element();
            if (given.size(), given.class() == Class::Float) != expected {
                say(format_args!(
                    "warning: `{}` is {given}, but the source declares {declared} for argument {}; \
                     values are not converted",
                    self.arguments[index].text,
                    index + 1
                ));
            }
        }
    }

    fn open_device(&self) -> Result<Device> {
        if self.check {
            if let Some(other) =
                self.device.as_deref().filter(|it| !["host", "host:0"].contains(it))
            {
                bail!(Usage(format!("`--check` runs on the CPU, not on `{other}`")));
            }
            return Ok(streamexec::host::HostOptions::new().check(true).open()?);
        }
        match self.device.as_deref().map(streamexec::device) {
            Some(Err(error)) if error.kind() == ErrorKind::InvalidArgument => {
                bail!(Usage(error.to_string()))
            }
            named => Ok(named.unwrap_or_else(streamexec::default_device)?),
        }
    }

    /// Runs the kernel as often as asked, and returns the time of each run.
    fn launch(
        &self,
        stream: &Stream,
        kernel: &Kernel,
        operands: &mut [Operand],
    ) -> Result<Vec<Duration>> {
        let mut times = Vec::new();
        for run in 0..self.repeat {
            if run > 0 {
                operands.iter_mut().try_for_each(|operand| operand.restore(stream))?;
            }
            let mut list = ArgList::new();
            operands.iter_mut().for_each(|operand| operand.push_to(&mut list));
            let grid = Grid::new(self.grid, self.block).shared_memory(self.shared);
            let timer = stream.timer()?;
            // SAFETY: this command exists to run the user's kernel, so the user is responsible for
            // it staying within its arrays. Those are used only on this stream, and a fault ends
            // the process before any file is replaced.
            unsafe { stream.launch(kernel, grid, &list)? };
            let time = timer.stop().and_then(|timer| timer.elapsed());
            let time = time.and_then(|time| stream.synchronize().map(|()| time));
            times.push(match time {
                // The CPU backend's errors already name the kernel.
                Err(error) if error.message().starts_with("kernel `") => return Err(error.into()),
                time => time.with_context(|| format!("kernel `{}` failed", self.kernel))?,
            });
        }
        Ok(times)
    }
}

pub(super) fn summarise(mut times: Vec<Duration>) -> String {
    times.sort_unstable();
    let runs = times.len();
    let median = milliseconds((times[(runs - 1) / 2] + times[runs / 2]) / 2);
    match times[..] {
        [least, .., most] => format!(
            "{median} (median of {runs} runs, from {} to {})",
            milliseconds(least),
            milliseconds(most)
        ),
        _ => median,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_reported_is_the_median() {
        let summary =
            |times: &[u64]| summarise(times.iter().copied().map(Duration::from_millis).collect());
        assert_eq!(summary(&[3]), "3.000 ms");
        assert_eq!(summary(&[90, 1, 2]), "2.000 ms (median of 3 runs, from 1.000 ms to 90.000 ms)");
        assert!(summary(&[90, 1, 3, 2]).starts_with("2.500 ms"));
    }
}
