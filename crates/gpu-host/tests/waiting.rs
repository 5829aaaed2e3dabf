//! Threads that wait for each other get the results that they get on a GPU, and none waits for ever.

#![cfg(any(target_os = "linux", windows))]
#![allow(clippy::unwrap_used)]

use std::sync::LazyLock;

use gpu_conformance::fails;
use gpu_core::ErrorKind::DeviceFault;
use gpu_core::{Grid, Module, Result};
use gpu_host::HostOptions;

const SOURCE: &str = include_str!("waiting.cu");

/// With one core, a block's fibers go on to the next block, and no other block runs meanwhile.
static PLAIN: LazyLock<Module> = LazyLock::new(|| compile(HostOptions::new().threads(1), SOURCE));
static CHECKED: LazyLock<Module> = LazyLock::new(|| {
    // Checks need GCC, and an emulated test names its own.
    let gcc = std::env::var("CXX").ok().filter(|name| name.ends_with("-g++"));
    compile(HostOptions::new().threads(1).check(true).compiler(gcc.unwrap_or("g++".into())), SOURCE)
});
/// The same kernels from a source that is compiled with no hooks.
static WITHOUT_VOLATILE: LazyLock<Module> =
    LazyLock::new(|| compile(HostOptions::new().threads(1), &SOURCE.replace("volatile ", "")));

fn compile(options: HostOptions, source: &str) -> Module {
    options.open().unwrap().compile(source).unwrap()
}

/// Returns the first `len` elements of `out`, and the first of `flags`.
fn run(module: &Module, name: &str, grid: Grid, len: usize, third_flag: i32) -> (Vec<i32>, i32) {
    let stream = module.device().stream().unwrap();
    let mut out = stream.zeros::<i32>(len).unwrap();
    let mut flags = stream.upload(&[0, 0, third_flag, 0]).unwrap();
    // SAFETY: each kernel writes at most `len` elements of `out`, and uses four flags.
    unsafe { stream.launch(&module.kernel(name).unwrap(), grid, (&mut out, &mut flags)) }.unwrap();
    (stream.download(&out).unwrap(), stream.download(&flags).unwrap()[0])
}

fn expect(module: &Module, name: &str, grid: Grid, len: i32, value: impl Fn(i32) -> i32) {
    let expected: Vec<_> = (0..len).map(value).collect();
    assert_eq!(run(module, name, grid, len as usize, 0).0, expected, "{name} on {grid:?}");
}

#[test]
fn each_thread_keeps_its_indices_in_blocks_of_any_shape() {
    for block in [[1, 1, 1], [33, 1, 1], [7, 5, 3], [16, 16, 1], [1, 2, 40], [1024, 1, 1]] {
        let (grid, len) = (Grid::new([4, 2, 2], block), 16 * block.iter().product::<u32>() as i32);
        for module in [&PLAIN, &WITHOUT_VOLATILE] {
            expect(module, "indices_after_barriers", grid, len, |index| index);
            expect(module, "some_threads_wait", grid, len, |index| index);
        }
    }
}

#[test]
fn an_index_that_is_used_whole_or_hidden_keeps_its_meaning() {
    let source = "__device__ unsigned sum(uint3 v) { return v.x + 10 * v.y; }
        __device__ unsigned hidden(dim3 blockDim) { return blockIdx.x * blockDim.x + threadIdx.x; }
        __global__ void k(int* out, int*) {
            const unsigned before = sum(threadIdx);
            __syncthreads();
            const unsigned place = 2 * blockIdx.x * blockDim.x + threadIdx.x + 3 * threadIdx.y;
            out[place] = before == sum(threadIdx) ? before + 100 * hidden(dim3(5)) : -1;
        }";
    let value = |at| at % 3 + 10 * (at / 3 % 2) + 100 * (at / 6 * 5 + at % 3);
    expect(&compile(HostOptions::new().threads(1), source), "k", Grid::new(3, [3, 2]), 18, value);
}

#[test]
fn a_grid_stride_loop_visits_each_element_once() {
    for grid in [Grid::new(3, 70), Grid::new(40, 256), Grid::new(1, 1)] {
        let (out, turns) = run(&WITHOUT_VOLATILE, "grid_stride", grid, 10000, 0);
        assert_eq!((out, turns), ((0..10000).collect(), 10000));
    }
}

#[test]
fn a_shuffle_of_width_64_is_one_of_width_32() {
    let value = |t: i32| t / 32 * 32 + 5 + 100 * (t + i32::from(t % 32 < 31));
    expect(&WITHOUT_VOLATILE, "shuffles_of_width_64", Grid::new(1, 64), 64, value);
}

#[test]
fn a_warp_makes_its_volatile_accesses_in_step() {
    let grid = Grid::new(3, 64);
    let sum = |at| if at % 64 == 0 { 2016 + at } else { 0 };
    expect(&PLAIN, "last_warp_reduction", grid, 192, sum);
    expect(&PLAIN, "warp_synchronous_scan", grid, 192, |at| at % 32 + 1);
    expect(&PLAIN, "broadcast_from_the_last_lane", grid, 192, |at| 7 + at / 64);
}

fn expect_polls_to_end(module: &Module) {
    for rest in SOURCE.split("\nPOLLS(").skip(1) {
        let name = rest.split(',').next().unwrap();
        for writer in [1, 32] {
            assert_eq!(run(module, name, Grid::new(1, 64), 1, writer).0, [42], "{name}, {writer}");
        }
    }
}

#[test]
fn a_thread_that_polls_lets_the_one_that_it_waits_for_run() {
    expect_polls_to_end(&PLAIN);
}

#[test]
#[cfg_attr(windows, ignore = "kernels are not checked on Windows")]
fn a_checked_thread_that_polls_lets_the_one_that_it_waits_for_run() {
    expect_polls_to_end(&CHECKED);
}

#[test]
fn a_block_that_polls_lets_later_blocks_run() {
    expect(&PLAIN, "polls_for_later_blocks", Grid::new(6, 32), 192, |_| 6);
}

#[test]
fn a_failure_after_a_barrier_names_its_block_and_thread() -> Result<()> {
    let source = "__global__ void k(int n) {
        __syncthreads();
        assert(blockIdx.x != 2 || threadIdx.y != n || threadIdx.x != 4); }";
    let module = compile(HostOptions::new().threads(1), source);
    let stream = module.device().stream()?;
    // SAFETY: it touches no memory.
    unsafe { stream.launch(&module.kernel("k")?, Grid::new(4, [8, 8]), (5i32,)) }?;
    fails(stream.synchronize(), DeviceFault, &["kernel.cu:3", "block [2, 0, 0], thread [4, 5, 0]"]);
    Ok(())
}

#[test]
fn a_warp_operation_that_cannot_complete_is_a_fault() -> Result<()> {
    let source = "__global__ void k() {
        if (threadIdx.x == 40) __syncthreads();
        else __syncwarp(); }";
    let module = compile(HostOptions::new(), source);
    let stream = module.device().stream()?;
    // SAFETY: it touches no memory.
    unsafe { stream.launch(&module.kernel("k")?, Grid::new(1, 64), ()) }?;
    fails(
        stream.synchronize(),
        DeviceFault,
        &["line 3 waits for the lanes 0xffffffff", "[32, 0, 0]"],
    );
    Ok(())
}
