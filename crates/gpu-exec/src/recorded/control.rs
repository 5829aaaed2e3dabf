//! Loops and branches that a value in device memory decides.

use gpu_core::Result;
use gpu_core::graph::{Hole, Step};

use super::{Recorder, Value};
use crate::invalid;

/// A recorded step, or a loop of them. A branch is a loop of at most one turn.
#[derive(Debug)]
pub(super) enum Item {
    Step(Step),
    Repeat {
        /// The flag, and a temporary in which the device counts the turns.
        addresses: [Hole; 2],
        most: u32,
        is_negated: bool,
        body: Vec<Item>,
    },
}

/// Control flow. NVIDIA's driver decides on the device from CUDA 12.4 on. Elsewhere the host reads
/// the flag before each turn, so a run blocks its thread until the last test, with the same results.
impl Recorder {
    /// Records the steps that `body` records, to be repeated while `flag` is not zero, and at most
    /// `most` times. The flag is one element, which is tested before each turn.
    ///
    /// # Errors
    /// The closure's error, after which none of its steps is recorded. `InvalidArgument` if the
    /// flag is not one element of this recorder's.
    ///
    /// ```
    /// use gpu_core::Grid;
    /// use gpu_exec::{Executable, Recorder};
    ///
    /// # let device = gpu_host::new_device()?;
    /// let source = "__global__ void twice(unsigned* x, unsigned* more) { *more = (*x *= 2) < 100; }";
    /// let (twice, mut recorder) = (device.compile(source)?.kernel("twice")?, Recorder::new(&device));
    /// let (x, more) = (recorder.array::<u32>([1]), recorder.array::<u32>([1]));
    /// recorder.fill(x, 1)?;
    /// recorder.fill(more, 1)?;
    /// // SAFETY: one thread touches the only element of each array.
    /// recorder.repeat_while(more, 32, |body| unsafe {
    ///     body.launch(&twice, Grid::new(1, 1), (x.write(), more.write()))
    /// })?;
    ///
    /// let (program, stream) = (recorder.finish((), x, &[])?, device.stream()?);
    /// let [x] = program.run(&stream, ())?.unpack()?;
    /// assert_eq!(stream.download(x.read::<u32>()?)?, [128]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cudaGraphCondTypeWhile", alias = "while_loop")]
    pub fn repeat_while(
        &mut self,
        flag: Value<u32>,
        most: u32,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let repeat = self.repeat(flag, most, false, body)?;
        self.steps.push(repeat);
        Ok(())
    }

    /// Records a choice. A run takes the steps of `then` if the one element of `flag` is not zero
    /// at that point, and else those of `otherwise`.
    ///
    /// # Errors
    /// As for [`repeat_while`](Self::repeat_while).
    ///
    /// ```
    /// use gpu_exec::{Array, Executable, Recorder};
    ///
    /// # let device = gpu_host::new_device()?;
    /// let mut recorder = Recorder::new(&device);
    /// let (flag, sign) = (recorder.input::<u32>([1]), recorder.array::<i32>([1]));
    /// recorder.branch(flag, |then| then.fill(sign, 1), |otherwise| otherwise.fill(sign, -1))?;
    ///
    /// let (program, stream) = (recorder.finish(flag, sign, &[])?, device.stream()?);
    /// let [sign] = program.run(&stream, Array::from(stream.upload(&[0u32])?))?.unpack()?;
    /// assert_eq!(stream.download(sign.read::<i32>()?)?, [-1]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cudaGraphCondTypeIf", alias = "cond")]
    pub fn branch(
        &mut self,
        flag: Value<u32>,
        then: impl FnOnce(&mut Self) -> Result<()>,
        otherwise: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.flag_address(flag)?;
        // The first arm may change the flag, so both test a copy.
        let chosen = self.array([1]);
        let arms = [self.repeat(chosen, 1, false, then)?, self.repeat(chosen, 1, true, otherwise)?];
        self.copy(chosen, flag)?;
        self.steps.extend(arms);
        Ok(())
    }

    fn repeat(
        &mut self,
        flag: Value<u32>,
        most: u32,
        is_negated: bool,
        record: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Item> {
        let (flag, mut turns) = (self.flag_address(flag)?, self.array::<u32>([1]).write().0);
        self.resolve(&mut turns)?;
        let (number, first) = (self.number, self.steps.len());
        let outcome = record(self);
        if self.number != number {
            return Err(invalid("the closure has replaced its recorder"));
        }
        let body = self.steps.split_off(first);
        outcome.map(|()| Item::Repeat { addresses: [flag, turns], most, is_negated, body })
    }

    fn flag_address(&self, flag: Value<u32>) -> Result<Hole> {
        if flag.len() != 1 {
            return Err(invalid(format!("a flag is one element, not {}", flag.len())));
        }
        let mut address = flag.read().0;
        self.resolve(&mut address).map(|()| address)
    }
}
