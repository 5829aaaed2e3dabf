//! The only rank, whose collectives are copies.

use gpu_core::backend::{Place, RawDevice, RawStream};
use gpu_core::{DevicePtr, Result};

use super::{Engine, number_of};
use crate::invalid;
use crate::operation::{Kind, Operation, len};

pub(crate) struct Alone;

impl Engine for Alone {
    fn admit(&self, kind: Kind, _: usize) -> Result<()> {
        number_of(kind.element()).map(drop)
    }

    unsafe fn queue(&self, raw: &dyn RawDevice, on: RawStream, group: &[Operation]) -> Result<()> {
        let (messages, others): (Vec<_>, Vec<_>) =
            group.iter().partition(|it| matches!(it.kind, Kind::Send(_) | Kind::Receive(_)));
        let received = messages.iter().map(|it| &it.to).filter(|to| !to.is_empty());
        let sent = messages.iter().map(|it| &it.from).filter(|from| !from.is_empty());
        if !received.clone().map(len).eq(sent.clone().map(len)) {
            return Err(invalid("a send to oneself needs a receive of its length in its group"));
        }
        let copies = received.zip(sent).chain(others.iter().map(|it| (&it.to, &it.from)));
        copies.filter(|(to, from)| to != from).try_for_each(|(to, from)| {
            let place = |address| Place::Device(DevicePtr(address));
            // SAFETY: both sides stay valid until the copy, and with one rank they have one length.
            unsafe { raw.copy(on, place(to.start), place(from.start), len(to)) }
        })
    }

    fn leave(&self) -> Result<()> {
        Ok(())
    }
}
