//! A host library that release 5f6c5c5 compiled still loads and runs. `README.md` tells how it was made.

#![cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]

use std::process::Command;

use gpu_conformance::fails;
use gpu_core::ErrorKind::DeviceFault;
use gpu_core::{ArgList, Grid, Image, LaunchOptions, Module, ParamKind, Result, Stream};
use gpu_host::HostOptions;

const LIBRARY: &[u8] = include_bytes!("kernels.so");

/// Loads the library on a device of its own, which has no compiler to fall back on.
fn load() -> Result<(Stream, Module)> {
    let device = HostOptions::new().threads(2).compiler("/no/such/c++").open()?;
    // SAFETY: the file is the unchanged output of the host backend's compiler.
    Ok((device.stream()?, unsafe { device.load(&Image::new(LIBRARY)) }?))
}

#[test]
fn its_target_signatures_and_limits_are_read() -> Result<()> {
    let listing = gpu_host::inspect(LIBRARY)?;
    assert_eq!((listing.target, listing.kernels.len()), ("host:baseline", 10));
    let (_, module) = load()?;
    assert_eq!(module.kernel("barriers")?.info().static_shared_memory, 96 * 4);
    let kernel = module.kernel("parameters")?;
    assert_eq!(kernel.info().max_block_threads, 128);
    let params: Vec<_> =
        kernel.info().params.iter().flatten().map(|it| (it.size, it.kind)).collect();
    use ParamKind::{Bytes, Float, Integer, Pointer};
    assert_eq!(params, [(8, Pointer), (1, Integer), (8, Float), (8, Bytes), (4, Float)]);
    Ok(())
}

#[test]
fn each_kind_of_argument_arrives_and_a_template_instance_runs() -> Result<()> {
    let (stream, module) = load()?;
    let (mut out, mut x) = (stream.zeros::<f64>(1)?, stream.upload(&[1.5f32, 4.0])?);
    let mut args = ArgList::new();
    args.push(&mut out).push(-3i8).push(0.25f64);
    args.push_bytes(&[6, 0, 0, 0, 7, 0, 0, 0], ParamKind::Bytes).push(100.0f32);
    // SAFETY: in both kernels, each thread writes its own element.
    unsafe {
        stream.launch(&module.kernel("parameters")?, Grid::new(1, 1), args)?;
        stream.launch(&module.kernel("twice<float>")?, Grid::new(1, 2), (&mut x,))?;
    }
    assert_eq!((stream.download(&out)?, stream.download(&x)?), (vec![139.25], vec![3.0, 8.0]));
    Ok(())
}

#[test]
fn each_thread_of_a_three_dimensional_grid_runs_once() -> Result<()> {
    let (stream, module) = load()?;
    let (mut out, grid) = (stream.zeros::<u32>(30 * 24)?, Grid::new([5, 3, 2], [4, 2, 3]));
    // SAFETY: each thread writes its own element.
    unsafe { stream.launch(&module.kernel("coordinates")?, grid, (&mut out,)) }?;
    let expected = (0..30 * 24).map(|index| {
        let (b, t) = (index / 24, index % 24);
        let digits = [b / 15, b / 5 % 3, b % 5, t / 8, t / 4 % 2, t % 4];
        digits.into_iter().fold(0, |number, digit| number << 4 | digit)
    });
    assert_eq!(stream.download(&out)?, expected.collect::<Vec<u32>>());
    Ok(())
}

#[test]
fn barriers_order_static_and_dynamic_shared_memory() -> Result<()> {
    let (stream, module) = load()?;
    let mut x = stream.upload(&(0..9 * 90).collect::<Vec<i32>>())?;
    let grid = Grid::new(9, [8, 4, 3]).shared_memory(90 * 4);
    // SAFETY: each block uses its own 90 elements, and as many of dynamic shared memory.
    unsafe { stream.launch(&module.kernel("barriers")?, grid, (&mut x, 90u32)) }?;
    let expected = (0..9 * 90).map(|i| i / 90 * 90 + 89 - (i + 1) % 90 + 30_000);
    assert_eq!(stream.download(&x)?, expected.collect::<Vec<_>>());
    Ok(())
}

#[test]
fn warps_shuffle_vote_and_match() -> Result<()> {
    let (stream, module) = load()?;
    let mut out = stream.zeros::<u32>(64 * 5)?;
    // SAFETY: each thread writes its own five elements.
    unsafe { stream.launch(&module.kernel("warps")?, Grid::new(1, 64), (&mut out,)) }?;
    let expected = (0..64u32).flat_map(|t| {
        let (first, lane) = (t / 32 * 32, t % 32);
        let active = if lane < 5 { 0b11111 } else { 0 };
        [496 + 32 * first, 0x1111_1111, 0xff << (lane / 8 * 8), first + 4 - t % 2, active]
    });
    assert_eq!(stream.download(&out)?, expected.collect::<Vec<_>>());
    Ok(())
}

#[test]
fn variables_are_read_written_and_updated_atomically() -> Result<()> {
    let (stream, module) = load()?;
    let (counter, table) = (module.global::<u32>("counter")?, module.global::<i32>("table")?);
    assert_eq!(stream.download(&table)?, [1, 2, 3, 4]);
    stream.fill(table.write(), 3)?;
    let mut sum = stream.zeros::<f32>(1)?;
    // SAFETY: every write is atomic, and all uses of the variables are on this stream.
    unsafe { stream.launch(&module.kernel("variables")?, Grid::new(50, 20), (&mut sum,)) }?;
    assert_eq!((stream.download(&counter)?, stream.download(&sum)?), (vec![3007], vec![500.0]));
    Ok(())
}

#[test]
fn sleeping_thread_lets_the_others_run() -> Result<()> {
    let (stream, module) = load()?;
    let mut flag = stream.zeros::<i32>(2)?;
    // SAFETY: the kernel touches two elements.
    unsafe { stream.launch(&module.kernel("sleeps")?, Grid::new(1, 64), (&mut flag,)) }?;
    assert_eq!(stream.download(&flag)?, [41, 42]);
    Ok(())
}

#[test]
fn cooperative_launch_synchronizes_the_grid() -> Result<()> {
    let (stream, module) = load()?;
    let mut numbers: Vec<u32> = (0..2 * 40).collect();
    let (mut x, options) = (stream.upload(&numbers)?, LaunchOptions::new().cooperative());
    let kernel = module.kernel("cooperative")?;
    // SAFETY: each thread reads one element, and writes its own after the grid's barrier.
    unsafe { stream.launch_with(&kernel, Grid::new(2, 40), &options, (&mut x,)) }?;
    numbers.rotate_left(40);
    assert_eq!(stream.download(&x)?, numbers);
    Ok(())
}

#[test]
fn printf_reaches_standard_output() -> Result<()> {
    const CHILD: &str = "RUN_THE_PRINTING_KERNEL";
    if std::env::var_os(CHILD).is_some() {
        let (stream, module) = load()?;
        // SAFETY: the kernel touches no memory.
        unsafe { stream.launch(&module.kernel("prints")?, Grid::new(1, 1), (42i32,)) }?;
        return stream.synchronize();
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.arg("printf_reaches").env(CHILD, "").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("format 1 prints 42\n"), "{output:?}");
    Ok(())
}

#[test]
fn trap_assertion_and_division_by_zero_name_their_line_and_thread() -> Result<()> {
    for (how, line, cause) in [(1, 76, "trap"), (2, 77, "how != 2"), (0, 78, "division by zero")] {
        let (stream, module) = load()?;
        let mut out = stream.zeros::<i32>(1)?;
        // SAFETY: at most one thread writes one element.
        unsafe { stream.launch(&module.kernel("fails")?, Grid::new(2, 8), (&mut out, how)) }?;
        let words = [&format!("kernels.cu:{line}"), cause, "[1, 0, 0]", "[5, 0, 0]"];
        fails(stream.synchronize(), DeviceFault, &words);
    }
    Ok(())
}
