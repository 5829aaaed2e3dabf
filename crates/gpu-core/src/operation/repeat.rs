//! Steps that are repeated while a value in device memory allows it.

use super::Node;
use crate::Result;
use crate::contract::{RawDevice, RawTest};
use crate::value::{DevicePtr, Place, RawCondition, RawStream};

/// A loop. Its step has two addresses: the flag, and a `u32` in which the device counts the turns.
/// A branch is a loop of at most one turn.
pub(crate) struct Repeat {
    pub(crate) body: Vec<Node>,
    pub(super) most: u32,
    /// Whether it goes on while the flag is zero.
    pub(super) is_negated: bool,
}

impl Repeat {
    /// The test for a graph to make, where `words` are the step's addresses.
    pub(crate) fn test(&self, words: &[u64], condition: RawCondition, is_first: bool) -> RawTest {
        let Self { most, is_negated, .. } = *self;
        let [flag, turns] = [0, 1].map(|index| DevicePtr(words[index]));
        RawTest { condition, flag, is_negated, turns, most, is_first }
    }

    /// Runs the loop from the host, which waits for the stream before each turn.
    ///
    /// # Safety
    /// As for [`Step::submit`](super::Step::submit) of each step, and `flag` is a live `u32`.
    pub(super) unsafe fn run(
        &self,
        raw: &dyn RawDevice,
        on: RawStream,
        flag: DevicePtr,
        slots: &[u64],
    ) -> Result<()> {
        for _ in 0..self.most {
            let mut value = [0u8; 4];
            // SAFETY: `value` outlives the wait, after which the copy does not touch it even if the
            // wait fails. The caller vouches for the flag and the steps.
            unsafe {
                raw.copy(on, Place::Host(value.as_mut_ptr()), Place::Device(flag), 4)?;
                raw.synchronize_stream(on)?;
                if (value == [0; 4]) != self.is_negated {
                    break;
                }
                self.body.iter().try_for_each(|node| node.step.submit(on, slots))?;
            }
        }
        Ok(())
    }
}
