//! The barrier across all blocks of a cooperative launch.

use std::sync::{Condvar, Mutex, MutexGuard};

use crate::unpoisoned;

pub(super) struct GridBarrier {
    state: Mutex<State>,
    opened: Condvar,
}

struct State {
    blocks: u64,
    arrived: u64,
    round: u64,
}

impl GridBarrier {
    pub(super) fn new(blocks: u64) -> Self {
        Self { state: Mutex::new(State { blocks, arrived: 0, round: 0 }), opened: Condvar::new() }
    }

    pub(super) fn wait(&self) {
        let mut state = unpoisoned(self.state.lock());
        let round = state.round;
        state.arrived += 1;
        self.open_if_complete(&mut state);
        drop(self.opened.wait_while(state, |state| state.round == round));
    }

    /// Stops waiting for a block that has ended or failed.
    pub(super) fn leave(&self) {
        let mut state = unpoisoned(self.state.lock());
        state.blocks -= 1;
        self.open_if_complete(&mut state);
    }

    fn open_if_complete(&self, state: &mut MutexGuard<'_, State>) {
        if state.arrived == state.blocks {
            state.arrived = 0;
            state.round += 1;
            self.opened.notify_all();
        }
    }
}
