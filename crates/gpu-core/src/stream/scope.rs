//! Captures on an existing stream, each of which takes the work of one thread.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Capturing, Stream};
use crate::{Error, Result};

thread_local! {
    /// The streams that this thread is capturing, innermost last.
    static SCOPES: RefCell<Vec<(Stream, Arc<Capturing>)>> = const { RefCell::new(Vec::new()) };
}

/// Ends the innermost scope, which is this stream's, however its closure ends.
struct Scope<'a>(&'a Stream);

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        self.0.0.captures.fetch_sub(1, Relaxed);
        drop(SCOPES.try_with(|scopes| scopes.borrow_mut().pop()));
    }
}

impl Stream {
    #[cold]
    pub(super) fn find_capturing(&self) -> Option<Arc<Capturing>> {
        let find = |scopes: &RefCell<Vec<(Self, Arc<Capturing>)>>| {
            scopes.borrow().iter().find(|(stream, _)| stream == self).map(|it| Arc::clone(&it.1))
        };
        self.0.capturing.clone().or_else(|| SCOPES.try_with(find).ok()?)
    }

    /// Calls `work`, and sends what this thread gives the stream meanwhile to `capturing`.
    pub(crate) fn in_scope<T>(
        &self,
        capturing: &Arc<Capturing>,
        work: impl FnOnce() -> T,
    ) -> Result<T> {
        if self.is_capturing() {
            return Err(Error::invalid("the stream is being captured already"));
        }
        let entry = (self.clone(), Arc::clone(capturing));
        let entered = SCOPES.try_with(|scopes| scopes.borrow_mut().push(entry));
        entered.map_err(|_| Error::invalid("a thread that is exiting cannot capture"))?;
        self.0.captures.fetch_add(1, Relaxed);
        let _scope = Scope(self);
        Ok(work())
    }
}
