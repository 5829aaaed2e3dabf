//! Stops a user's panic where unwinding would leave queued work unaccounted for.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Gives `None` if `body` panics. It never unwinds.
pub(crate) fn contain<T>(body: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(body)).map_err(discard).ok()
}

/// Drops a panic's payload, whose own `Drop` can panic as well.
pub(crate) fn discard(payload: Box<dyn Any + Send>) {
    std::mem::forget(catch_unwind(AssertUnwindSafe(move || drop(payload))));
}
