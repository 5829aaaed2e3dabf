//! The calls in captures, in executables and beside other streams.

use std::sync::{Arc, Mutex};

use gpu_core::{Device, Result, trace};
use gpu_exec::{Alias, Array, Executable, Recorder};
use gpu_math::{Fft, Generator, Matmul};

const N: usize = 32;

fn scaled_identity(factor: f32) -> Vec<f32> {
    (0..N * N).map(|i| if i % (N + 1) == 0 { factor } else { 0.0 }).collect()
}

pub fn replay_multiplies_transforms_and_draws_anew(device: &Device) -> Result<()> {
    let (stream, other) = (device.stream()?, device.stream()?);
    let (mut generator, twice) =
        (Generator::new(&stream, 1)?, stream.upload(&scaled_identity(2.0))?);
    let [mut noise, mut back, mut result] = [(); 3].map(|()| stream.alloc::<f32>(N * N).unwrap());
    // SAFETY: only safe calls are captured, and no pinned memory.
    let (graph, ()) = unsafe {
        stream.capture(|| {
            let mut spectrum = stream.alloc::<[f32; 2]>(N * (N / 2 + 1))?;
            generator.normal(&stream, &mut noise, 0.0, 1.0)?;
            Fft::real([N, N]).run(&stream, &mut spectrum, &noise)?;
            Fft::inverse_real([N, N]).run(&stream, &mut back, &spectrum)?;
            Matmul::new(N, N, N).tuned().run(&stream, &mut result, &back, &twice)
        })
    }?;
    // The graph keeps the plans of the stream that is gone.
    drop(stream);
    let mut earlier = Vec::new();
    for _ in 0..3 {
        other.replay(&graph)?;
        let (drawn, found) = (other.download(&noise)?, other.download(&result)?);
        assert!(drawn.iter().zip(found).all(|(x, y)| (2.0 * x - y).abs() < 1e-4));
        assert!(std::mem::replace(&mut earlier, drawn) != earlier);
    }
    Ok(())
}

pub fn executable_takes_new_addresses_and_refuses_an_aliased_product(
    device: &Device,
) -> Result<()> {
    let (stream, square) = (device.stream()?, Matmul::new(N, N, N));
    let (bias, mut recorder) = (stream.upload(&[1.0f32; N])?, Recorder::new(device));
    let (x, [between, y]) =
        (recorder.input::<f32>([N * N]), [(); 2].map(|()| recorder.array::<f32>([N, N])));
    square.run(&mut recorder, between, x, x)?;
    square.run_with_bias(&mut recorder, y, between, x, &bias)?;
    let (cube, mut kept) = (recorder.finish(x, y, &[])?, Vec::new());
    for factor in [2.0, 3.0, 4.0] {
        let x = Array::from(stream.upload(&scaled_identity(factor))?);
        let [y] = cube.run(&stream, &x)?.unpack()?;
        assert_eq!(stream.download(y.read::<f32>()?)?[..2], [factor.powi(3) + 1.0, 1.0]);
        kept.push((x, y));
    }
    for product in [square, square.portable()] {
        let mut recorder = Recorder::new(device);
        let (x, y) = (recorder.input::<f32>([N, N]), recorder.array::<f32>([N, N]));
        product.run(&mut recorder, y, x, x)?;
        let error = recorder.finish(x, y, &[Alias::may([], [])]).unwrap_err();
        assert!(error.message().contains("(`matmul`) writes memory that it also reads"), "{error}");
    }
    Ok(())
}

pub fn work_is_ordered_across_streams_and_traced_by_name(device: &Device) -> Result<()> {
    struct Names(Mutex<Vec<String>>);

    impl trace::Listener for Names {
        fn begin(&self, operation: &trace::Operation<'_>) -> Option<trace::Ending> {
            self.0.lock().unwrap().push(operation.work.name().into());
            None
        }
    }

    let names = Arc::new(Names(Mutex::default()));
    let _listening = trace::listen(Arc::clone(&names) as _);
    let streams = [device.stream()?, device.stream()?];
    let (twice, mut x) =
        (streams[0].upload(&scaled_identity(2.0))?, streams[0].upload(&scaled_identity(1.0))?);
    for stream in streams.iter().cycle().take(20) {
        let mut next = stream.alloc(N * N)?;
        Matmul::new(N, N, N).run(stream, &mut next, &x, &twice)?;
        x = next;
    }
    assert_eq!(streams[0].download(&x)?, scaled_identity(1048576.0));
    assert!(names.0.lock().unwrap().iter().any(|name| name == "matmul"));
    Ok(())
}
