//! The host's time to queue small work.

use anyhow::Result;
use cuda_driver_sys::driver::{CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig};
use cudarc::driver::{LaunchConfig, PushKernelArg};
use gpu_core::{ArgList, Grid};

use crate::contest::time;
use crate::peers::Gpu;
use crate::peers::bare::{Bare, check};
use crate::{Contest, Entrant, Judge, Target, heap};

/// Few enough that the driver's queue never fills, which would time the device instead.
pub(super) const REPEATS: u32 = 200;
pub(super) const LEN: usize = 16;
const CONFIG: LaunchConfig =
    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (LEN as u32, 1, 1), shared_mem_bytes: 0 };
/// About 10 ms, several times as long as a run.
const BUSY_CYCLES: i64 = 20_000_000;

pub(super) fn measure(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    enqueue(gpu, judge, false)?;
    enqueue(gpu, judge, true)?;
    small_upload(gpu, judge)
}

fn enqueue(gpu: &Gpu, judge: &mut dyn Judge, as_list: bool) -> Result<()> {
    let Gpu { stream, bare, cudarc, .. } = gpu;

    let (kernel, grid) = (gpu.module.kernel("add")?, Grid::new(1, LEN));
    let [mut sum, a, b] = [stream.zeros::<f32>(LEN)?, stream.zeros(LEN)?, stream.zeros(LEN)?];
    let mut ours = || {
        // SAFETY: there is a thread for each element, and only `sum` is written.
        let time = time(REPEATS, || unsafe {
            Ok(match as_list {
                true => {
                    stream.launch(&kernel, grid, &*ArgList::new().push(&mut sum).push(&a).push(&b))
                }
                false => stream.launch(&kernel, grid, (&mut sum, &a, &b)),
            }?)
        })?;
        stream.synchronize()?;
        Ok(time)
    };
    ours()?;
    let allocations = heap::allocations_during(&mut ours)?;

    let (on, kernel) = (&cudarc.stream, cudarc.module.load_function("add")?);
    let [mut sum, a, b] = [on.alloc_zeros::<f32>(LEN)?, on.alloc_zeros(LEN)?, on.alloc_zeros(LEN)?];
    let peer = || {
        let time = time(REPEATS, || {
            // SAFETY: the kernel takes three arrays, and each has an element for every thread.
            unsafe { on.launch_builder(&kernel).arg(&mut sum).arg(&a).arg(&b).launch(CONFIG) }?;
            Ok(())
        })?;
        on.synchronize()?;
        Ok(time)
    };

    let work = match as_list {
        true => "Enqueue it with a list built at run time",
        false => "Enqueue a kernel with three buffers",
    };
    judge.contest(Contest {
        work: work.into(),
        repeats: REPEATS,
        rounds: 401,
        bytes: None,
        target: Target::Time(0.95),
        entrants: vec![
            Entrant::new("streamexec", ours),
            driver(bare)?,
            dependent_driver(bare)?,
            Entrant::new("cudarc", peer),
        ],
    })?;
    judge.figure(&format!("Heap use of {REPEATS} such launches"), allocations as f64, 0.0, "calls");
    Ok(())
}

/// The bare driver's way to enqueue the kernel.
pub(super) fn driver(bare: &Bare) -> Result<Entrant<'_>> {
    let (on, kernel) = (bare.stream()?, bare.kernel(c"add")?);
    let buffers = [bare.alloc(4 * LEN)?, bare.alloc(4 * LEN)?, bare.alloc(4 * LEN)?];
    // SAFETY: there is a thread for each element.
    Ok(Entrant::new("driver", move || unsafe {
        let time = time(REPEATS, || bare.launch(on, kernel, [1, LEN as u32], buffers))?;
        bare.synchronize(on).map(|()| time)
    }))
}

/// The same as a dependent launch, which is what streamexec asks of the driver.
fn dependent_driver(bare: &Bare) -> Result<Entrant<'_>> {
    let (on, kernel, launch) = (bare.stream()?, bare.kernel(c"add")?, bare.cu.cuLaunchKernelEx()?);
    let mut buffers = [bare.alloc(4 * LEN)?, bare.alloc(4 * LEN)?, bare.alloc(4 * LEN)?];
    let id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    let mut attribute = CUlaunchAttribute { id, ..Default::default() };
    attribute.value.programmaticStreamSerializationAllowed = 1;
    Ok(Entrant::new("its dependent launch", move || {
        let mut config = CUlaunchConfig {
            hStream: on,
            attrs: &mut attribute,
            numAttrs: 1,
            ..Default::default()
        };
        [config.gridDimX, config.gridDimY, config.gridDimZ] = [1; 3];
        [config.blockDimX, config.blockDimY, config.blockDimZ] = [LEN as u32, 1, 1];
        let mut args = buffers.each_mut().map(|buffer| std::ptr::from_mut(buffer).cast());
        // SAFETY: there is a thread for each element, and the kernel starts with the wait.
        unsafe {
            let time = time(REPEATS, || {
                check(launch(&config, kernel, args.as_mut_ptr(), std::ptr::null_mut()))
            })?;
            bare.synchronize(on).map(|()| time)
        }
    }))
}

fn small_upload(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    let Gpu { stream, cudarc, module, .. } = gpu;
    let data = [1.0f32; LEN];

    let (add, spin) = (module.kernel("add")?, module.kernel("spin")?);
    let mut sum = stream.zeros::<f32>(LEN)?;
    let mut waits = 0;
    let ours = || {
        // SAFETY: it touches no memory.
        unsafe { stream.launch(&spin, Grid::new(1, 1), (BUSY_CYCLES,)) }?;
        let busy = stream.record()?;
        let time = time(REPEATS, || {
            let x = stream.upload(&data)?;
            // SAFETY: there is a thread for each element, and only `sum` is written.
            Ok(unsafe { stream.launch(&add, Grid::new(1, LEN), (&mut sum, &x, &x)) }?)
        })?;
        waits += u32::from(busy.is_passed()?);
        stream.synchronize()?;
        Ok(time)
    };

    let (on, module) = (&cudarc.stream, &cudarc.module);
    let (add, spin) = (module.load_function("add")?, module.load_function("spin")?);
    let mut sum = on.alloc_zeros::<f32>(LEN)?;
    let peer = || {
        // SAFETY: the kernel takes a count of cycles, and touches no memory.
        unsafe { on.launch_builder(&spin).arg(&BUSY_CYCLES).launch(CONFIG) }?;
        let time = time(REPEATS, || {
            let x = on.clone_htod(&data)?;
            // SAFETY: the kernel takes three arrays, and each has an element for every thread.
            unsafe { on.launch_builder(&add).arg(&mut sum).arg(&x).arg(&x).launch(CONFIG) }?;
            Ok(())
        })?;
        on.synchronize()?;
        Ok(time)
    };

    judge.contest(Contest {
        work: "Upload 64 bytes, launch, drop, on a busy stream".into(),
        repeats: REPEATS,
        rounds: 41,
        bytes: None,
        target: Target::Time(1.0),
        entrants: vec![Entrant::new("streamexec", ours), Entrant::new("cudarc", peer)],
    })?;
    judge.figure("Runs of that which outlasted the busy kernel", waits.into(), 0.0, "runs");
    Ok(())
}
