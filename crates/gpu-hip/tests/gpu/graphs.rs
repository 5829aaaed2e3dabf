//! Graphs that the runtime needs help with.

use gpu_core::Result;
use gpu_core::backend::Pattern;
use gpu_core::graph::{Step, Template};

use crate::device;

/// The runtime gives a new stream the least used of its four hardware queues. Once a queue has lost
/// most of its streams, all that the runtime makes for a graph's branches land on that one.
#[test]
#[ignore = "needs an AMD GPU"]
fn branches_run_from_a_stream_on_the_least_used_queue() -> Result<()> {
    let device = device();
    let streams = (0..32).map(|_| device.stream()).collect::<Result<Vec<_>>>()?;
    let kept = streams.into_iter().enumerate().filter(|(index, _)| *index == 16 || index % 4 != 0);
    let streams: Vec<_> = kept.map(|(_, stream)| stream).collect();
    device.synchronize()?;
    for stream in &streams {
        let (mut x, mut y) = (stream.zeros::<u32>(4)?, stream.zeros::<u32>(4)?);
        let first = Step::fill(&device, (&mut x,), Pattern::U32(1), 4)?;
        let second = Step::fill(&device, (&mut y,), Pattern::U32(2), 4)?;
        let branches = Template::new(&device, [(first, vec![]), (second, vec![])], 0)?;
        // SAFETY: each fill covers a buffer of its own.
        unsafe { branches.run(stream, &[], ()) }?;
        assert_eq!((stream.download(&x)?, stream.download(&y)?), (vec![1; 4], vec![2; 4]));
    }
    Ok(())
}
