//! Stream capture, as users see it.

use std::fmt;
use std::sync::Arc;

use super::Template;
use crate::stream::Capturing;
use crate::{Device, Result, Stream};

/// Collects the work that is given to its [`stream`](Self::stream), and runs none of it.
///
/// ```
/// # use gpu_core::{Buffer, Result, Stream};
/// fn clear_often(stream: &Stream, buffer: &mut Buffer<f32>) -> Result<()> {
///     let capture = stream.device().capture()?;
///     capture.stream().fill(buffer, 0.0)?;
///     // SAFETY: no kernel was captured.
///     let graph = unsafe { capture.finish() }?;
///     (0..1000).try_for_each(|_| stream.replay(&graph))
/// }
/// ```
///
/// The stream takes launches, fills, copies within the device, uploads, allocations, foreign work
/// and replays. An upload's data is kept as it is now. Memory that is allocated and dropped meanwhile
/// serves later allocations of the same capture.
///
/// What waits for the device or reaches the host is refused, and leaves the capture usable: downloads,
/// callbacks, events, timers and pinned memory. Other streams and threads are not affected.
#[derive(Debug)]
pub struct Capture(Stream);

/// Captured work. It keeps alive all the memory and kernels that it uses. Clones are the same graph.
#[derive(Clone)]
pub struct Graph(Arc<Template>);

/// Capture.
impl Device {
    /// Begins a capture.
    pub fn capture(&self) -> Result<Capture> {
        Stream::for_capture(self).map(Capture)
    }
}

impl Capture {
    /// The stream that collects. Once the capture has ended, its clones refuse all work.
    pub fn stream(&self) -> &Stream {
        &self.0
    }

    /// Ends the capture.
    ///
    /// # Safety
    /// What was promised for each launch and each piece of foreign work holds at every replay,
    /// whatever the memory has come to hold by then.
    pub unsafe fn finish(self) -> Result<Graph> {
        self.0.device().context().check()?;
        let recording = self.0.capturing().map(Capturing::end).transpose()?;
        let (nodes, memory) = recording.unwrap_or_default().finish();
        Ok(Graph(Arc::new(Template::of(self.0.device(), nodes, 0, &memory))))
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        if !self.0.device().context().is_forked() {
            drop(self.0.capturing().map(Capturing::end));
        }
    }
}

/// Graphs.
impl Stream {
    /// Queues a graph's work, in the order in which it was captured. It is ordered with other
    /// streams by all the memory that it uses.
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        // SAFETY: whoever finished the capture vouched for every replay, and there are no placeholders.
        unsafe { graph.0.run(self, &[], ()) }
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} steps on {})", self.0.steps().len(), self.0.device().info())
    }
}
