//! Safe runs that would break what the recorder of a program was entitled to assume.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use gpu_core::{ErrorKind, Grid, Result};
use gpu_exec::{Executable, Profile, Recorder, RunOptions};

#[test]
fn table_is_not_left_to_a_stream_that_may_never_write_it() -> Result<()> {
    let device = gpu_host::new_device()?;
    // It follows no entry, so that a table which was never written does no harm here.
    let kernel = device.compile("__global__ void k(int** table) {}")?.kernel("k")?;
    let mut recorder = Recorder::new(&device);
    let y = recorder.array::<i32>([1]);
    let table = recorder.table((y,));
    // SAFETY: it touches nothing.
    unsafe { recorder.launch(&kernel, Grid::new(1, 1), (table.write(),)) }?;
    let program = recorder.finish((), y, &[])?;

    let (stream, capture) = (device.stream()?, device.capture()?);
    let refused = program.run(RunOptions::new(&stream).transfer(capture.stream()), ()).unwrap_err();
    assert_eq!(refused.error.kind(), ErrorKind::InvalidArgument);
    let peer = gpu_host::new_device()?.stream()?;
    device.enable_peer_access(peer.device())?;
    let refused = program.run(RunOptions::new(&stream).transfer(&peer), ()).unwrap_err();
    assert_eq!(refused.error.kind(), ErrorKind::WrongDevice);
    program.run(capture.stream(), ())?;
    program.run(RunOptions::new(capture.stream()).transfer(&stream), ())?;
    Ok(())
}

#[test]
fn nothing_comes_between_the_steps_of_a_profiled_run() -> Result<()> {
    let device = gpu_host::new_device()?;
    let module = device.compile(
        "__global__ void set(int* to, int value) { *to = value; }
         __global__ void add(int* to, const int* from) { *to += *from; }",
    )?;
    let (set, add, one) = (module.kernel("set")?, module.kernel("add")?, Grid::new(1, 1));
    let (mut scratch, mut recorder) = (device.stream()?.zeros::<i32>(1)?, Recorder::new(&device));
    let (value, sum) = (recorder.scalar(1..=2), recorder.array::<i32>([1]));
    recorder.fill(sum, 0)?;
    // SAFETY: one thread touches the one element of each.
    unsafe {
        recorder.launch(&set, one, (&mut scratch, value))?;
        (0..100).try_for_each(|_| recorder.launch(&add, one, (sum.write(), &scratch)))?;
    }
    let program = recorder.finish((value,), sum, &[])?;

    let run_often = |value: i32| -> Result<()> {
        let (stream, mut profile) = (device.stream()?, Profile::default());
        for _ in 0..50 {
            let options = RunOptions::new(&stream).profile(&mut profile);
            let [sum] = program.run(options, (value,))?.unpack()?;
            assert_eq!(stream.download(sum.read::<i32>()?)?, [100 * value]);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(|| run_often(1));
        run_often(2).and(other.join().unwrap())
    })
}
