//! What is refused, and what a backend's own library can change.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use gpu_core::backend::Pattern;
use gpu_core::{ErrorKind, Result};
use gpu_exec::{Alias, Array, Executable, Recorder};
use gpu_math::backend::{MatmulLibrary, Plan, Product, register_matmul};
use gpu_math::{Fft, Matmul, Matrix};

#[track_caller]
fn refused(outcome: Result<()>, words: &str) {
    let error = outcome.unwrap_err();
    assert!(
        error.kind() == ErrorKind::InvalidArgument && error.message().contains(words),
        "{error}"
    );
}

#[test]
fn wrong_product_is_refused_with_its_cause_and_changes_nothing() -> Result<()> {
    let stream = gpu_host::new_device()?.stream()?;
    let (c, a) = (stream.upload(&[7.0f32; 6])?.into_view(), stream.zeros::<f32>(12)?);
    let run = |product: Matmul| product.run(&stream, c.write(), &a, &a);
    let [two_by_two, two_by_three] = [2, 3].map(|columns| Matrix::row_major(2, columns));
    refused(run(Matmul::of(two_by_two, two_by_three, two_by_two)), "A is 2 x 3 and B is 2 x 2");
    refused(run(Matmul::new(2, 4, 1)), "C has 6 elements, and needs 8");
    refused(run(Matmul::new(2, 3, 5)), "B has 12 elements, and needs 15");
    refused(run(Matmul::new(1, 1, usize::MAX).batch(3)), "A has 12 elements");
    refused(run(Matmul::new(usize::MAX, usize::MAX, 1)), "C has 6 elements");
    let endless = Matrix::strided(2, usize::MAX, [0, 0]);
    refused(run(Matmul::of(two_by_two, endless, endless.transposed())), "is too large");
    refused(
        run(Matmul::of(two_by_two.batch_stride(0), two_by_two, two_by_two).batch(2)),
        "elements of C overlap",
    );
    refused(
        run(Matmul::of(Matrix::strided(2, 2, [1, 1]), two_by_two, two_by_two)),
        "elements of C overlap",
    );
    refused(Matmul::new(2, 2, 2).run(&stream, c.write(), &a, &c), "C overlaps B");
    refused(Matmul::new(2, 2, 2).run(&stream, c.write(), None, &a), "A has 0 elements");
    refused(
        Matmul::new(2, 3, 1).run_with_bias(&stream, c.write(), &a, &a, a.slice(..2)?),
        "the bias has 2",
    );
    let abroad = gpu_host::new_device()?.stream()?;
    assert_eq!(
        Matmul::new(2, 2, 2).run(&abroad, c.write(), &a, &a).unwrap_err().kind(),
        ErrorKind::WrongDevice
    );
    assert_eq!(stream.download(&c)?, [7.0; 6]);
    Ok(())
}

#[test]
fn wrong_transform_is_refused_with_its_cause() -> Result<()> {
    let stream = gpu_host::new_device()?.stream()?;
    let (to, from) = (stream.zeros::<f32>(8)?.into_view(), stream.zeros::<f32>(9)?);
    let run = |fft: Fft| fft.run(&stream, to.write(), from.slice(..8)?);
    refused(run(Fft::forward([])), "one to three axes, not 0");
    refused(run(Fft::forward([1, 1, 2, 2])), "not 4");
    refused(run(Fft::forward([4, 0])), "empty axis");
    refused(run(Fft::forward([usize::MAX; 3])), "the input has 32 bytes");
    refused(run(Fft::real([8])), "the output has 32 bytes, and 1 of the shape [8] take 40");
    refused(Fft::forward([4]).run(&stream, to.write(), from.slice(1..)?), "not aligned to 8");
    refused(Fft::forward([4]).run(&stream, to.write(), &to), "overlap");
    refused(Fft::real([8]).run_in_place(&stream, to.write()), "in place");
    Ok(())
}

#[test]
fn recorded_transform_beyond_the_devices_memory_is_not_planned() -> Result<()> {
    let mut recorder = Recorder::new(&gpu_host::new_device()?);
    let data = recorder.array::<f32>([1 << 46]);
    let error = Fft::forward([1 << 45]).run_in_place(&mut recorder, data).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
    Ok(())
}

#[test]
fn no_argument_of_a_run_makes_a_recorded_transform_overwrite_its_input() -> Result<()> {
    let device = gpu_host::new_device()?;
    let (stream, fft) = (device.stream()?, Fft::forward([2]));
    let kept = stream.upload(&[1.0f32, 0.0, 2.0, 0.0])?.into_view();
    let same_memory = || Array::new(kept.clone(), [4]);

    let mut recorder = Recorder::new(&device);
    let (x, unused) = (recorder.input::<f32>([4]), recorder.array::<f32>([1]));
    fft.run(&mut recorder, kept.write(), x)?;
    let writes_kept = recorder.finish(x, unused, &[])?;
    refused(writes_kept.run(&stream, &same_memory()?).map(drop).map_err(Into::into), "writes");

    let mut recorder = Recorder::new(&device);
    let y = recorder.input::<f32>([4]);
    fft.run(&mut recorder, y, &kept)?;
    let (reads_kept, donated) = (recorder.finish(y, y, &[Alias::may([], [])])?, same_memory()?);
    // Only the executable still shares the array's memory.
    drop((kept, writes_kept));
    refused(reads_kept.run(&stream, donated).map(drop).map_err(Into::into), "shares its memory");
    Ok(())
}

/// A library of 1 x 1 products. Its plans write their own index, and only the third is quick.
struct Acme;

static RUNS: AtomicUsize = AtomicUsize::new(0);

// SAFETY: a plan writes the one `f32` of the result.
unsafe impl MatmulLibrary for Acme {
    fn name(&self) -> &str {
        "Acme"
    }

    fn plans(&self, product: &Product, _: usize) -> Result<Vec<Plan>> {
        let plan = |index: u8| {
            // SAFETY: the output has one element, and the callback calls no driver.
            Plan::new(0, move |device, stream, at| unsafe {
                RUNS.fetch_add(1, SeqCst);
                if index != 2 {
                    device.callback(
                        stream,
                        Box::new(|_| std::thread::sleep(Duration::from_millis(10))),
                    )?;
                }
                device.fill(stream, at.output, Pattern::U32(f32::from(index).to_bits()), 1)
            })
        };
        Ok((0..4).filter(|_| product.c.rows == 1).map(plan).collect())
    }
}

/// The registry and the variables belong to the whole process, so this runs in two of its own.
#[test]
fn registered_library_is_tuned_once_for_a_machine_and_its_fallback_can_be_forbidden() -> Result<()>
{
    let Ok(turn) = std::env::var("MATH_TEST_TURN") else {
        let cache = tempfile::tempdir().unwrap();
        for turn in ["first", "second"] {
            let mut child = Command::new(std::env::current_exe().unwrap());
            child
                .arg("registered_library")
                .env("MATH_TEST_TURN", turn)
                .env("STREAMEXEC_NO_MATMUL_FALLBACK", "1");
            let output = child
                .env("STREAMEXEC_CACHE_DIR", cache.path().join("cache"))
                .env_remove("STREAMEXEC_CACHE_MIB")
                .output()
                .unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        }
        return Ok(());
    };
    // SAFETY: the plans use only the device's own fills and callbacks.
    unsafe { register_matmul("host", |_| Ok(Box::new(Acme))) };
    let stream = gpu_host::new_device()?.stream()?;
    let (a, mut c) = (stream.zeros::<f32>(2)?, stream.alloc(2)?);
    for (product, index) in [(Matmul::new(1, 1, 1), 0.0), (Matmul::new(1, 1, 1).tuned(), 2.0)] {
        product.run(&stream, &mut c, &a, &a)?;
        assert_eq!(stream.download(c.slice(..1)?)?, [index]);
    }
    assert_eq!(RUNS.load(SeqCst) == 2, turn == "second");
    let error = Matmul::new(2, 1, 1).run(&stream, &mut c, &a, &a).unwrap_err();
    assert!(
        error.message().contains("FALLBACK forbids the portable kernel, and Acme cannot"),
        "{error}"
    );
    Ok(())
}
