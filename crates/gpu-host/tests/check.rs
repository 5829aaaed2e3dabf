//! A checking device finds each planted fault where it is, and lets sound kernels pass.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::sync::LazyLock;

use gpu_conformance::fails;
use gpu_core::ErrorKind::{DeviceFault, InvalidImage};
use gpu_core::graph::{Hole, Step, Template};
use gpu_core::{
    ArgList, Args, Buffer, CompileOptions, Grid, Image, Kernel, LaunchOptions, ModuleSpec, Param,
    ParamKind, Result, Stream,
};
use gpu_host::{HostOptions, new_device};

const FAULTS: &str = include_str!("faults.cu");
const SOUND: &str = include_str!("sound.cu");

static FAULTS_IMAGE: LazyLock<Image> = LazyLock::new(|| compile("faults.cu", FAULTS));

fn checking() -> HostOptions {
    // With one core, the first fault is the one in the lowest block.
    HostOptions::new().check(true).threads(1)
}

fn compile(name: &str, source: &str) -> Image {
    let options = CompileOptions::new().file_name(name);
    checking().open().unwrap().compile_image(source, &options).unwrap()
}

fn grid() -> Grid {
    Grid::new(2, 64).shared_memory(256)
}

/// A kernel on a device of its own, with the buffers that it is written for.
struct Rig {
    stream: Stream,
    kernel: Kernel,
    out: Buffer<f32>,
    input: Buffer<f32>,
    fresh: Buffer<f32>,
}

impl Rig {
    fn new(image: &Image, name: &str) -> Result<Self> {
        let device = checking().open()?;
        // SAFETY: it is the compiler's output.
        let spec = unsafe { ModuleSpec::new().image(image.bytes.clone()) };
        let (stream, kernel) = (device.stream()?, device.load_spec(&spec)?.kernel(name)?);
        let (out, input) = (stream.zeros(128)?, stream.upload(&[1.0; 128])?);
        let mut fresh = stream.alloc(128)?;
        stream.fill(fresh.slice_mut(..100)?, 1.0)?;
        Ok(Self { stream, kernel, out, input, fresh })
    }

    fn run(&mut self) -> Result<()> {
        launch(&self.stream, &self.kernel, (&mut self.out, &self.input, &mut self.fresh))
    }
}

fn launch<'a>(stream: &Stream, kernel: &Kernel, args: impl Args<'a>) -> Result<()> {
    // SAFETY: the kernel takes three pointers, and the device stops it before any planted fault.
    unsafe { stream.launch(kernel, grid(), args) }?;
    stream.synchronize()
}

/// The file and line whose comment is `mark`.
fn place(mark: &str) -> Option<String> {
    let index = FAULTS.lines().position(|line| line.ends_with(&format!("  // {mark}")))?;
    Some(format!("faults.cu:{}", index + 1))
}

macro_rules! planted {
    ($($name:ident: $block:literal $thread:literal $($words:literal)+;)*) => {
        mod is_found_at_its_line {$(
            #[test]
            fn $name() -> gpu_core::Result<()> {
                super::is_found(stringify!($name), $block, $thread, &[$($words),+])
            }
        )*}

        #[test]
        fn every_planted_fault_has_a_test() {
            assert_eq!(FAULTS.matches("\nKERNEL(").count(), [$(stringify!($name)),*].len());
        }
    };
}

fn is_found(name: &str, block: u32, thread: u32, words: &[&str]) -> Result<()> {
    let start = format!("kernel `{name}` failed: {}: {}", place(name).unwrap(), words[0]);
    let who = format!("in block [{block}, 0, 0], thread [{thread}, 0, 0]");
    let earlier = place(&format!("earlier {name}")).map_or(String::new(), |at| format!("at {at}"));
    let words = [words, &[&start, &who, &earlier]].concat();
    println!("{}", fails(Rig::new(&FAULTS_IMAGE, name)?.run(), DeviceFault, &words));
    Ok(())
}

planted! {
    read_past_end: 1 63 "out-of-bounds read of 4" "byte 512 of argument 2, which has 512 bytes";
    write_past_end: 1 63 "out-of-bounds write of 4" "byte 512 of argument 1";
    read_before_start: 0 0 "out-of-bounds read" "byte -4 of argument 2";
    write_far_away: 1 6 "out-of-bounds write" "in no buffer";
    atomic_past_end: 1 63 "out-of-bounds atomic access" "byte 512 of argument 1";
    memset_past_end: 0 3 "out-of-bounds write of 12" "byte 504 of argument 1";
    read_in_a_callee: 1 63 "out-of-bounds read" "called from faults.cu:37" "argument 2";
    shared_past_end: 0 63 "out-of-bounds write" "byte 256 of the shared variable `second`";
    dynamic_shared_past_end: 0 63 "out-of-bounds write" "byte 256 of dynamic shared memory";
    misaligned_scalar: 0 5 "misaligned read" "multiple of 4" "byte 2 of argument 2";
    misaligned_vector: 0 6 "misaligned access" "multiple of 16" "byte 4 of argument 2";
    write_to_input: 1 2 "write of 4 bytes to memory that was passed as `&`" "264 of argument 2";
    read_after_write_race: 0 40 "race on shared memory: read" "`tile`" "by thread [2, 0, 0]";
    write_after_read_race: 0 33 "race on shared memory: write" "the read" "by thread [1, 0, 0]";
    write_write_race: 0 39 "race on shared memory: write of 1 byte" "by thread [7, 0, 0]";
    atomic_and_plain_race: 0 63 "race on shared memory: read" "since the atomic access";
    race_beyond_a_warp_barrier: 0 32 "race on shared memory" "by thread [31, 0, 0]";
    race_beyond_a_mask: 0 16 "race on shared memory" "by thread [15, 0, 0]";
    divergent_barrier: 0 16 "threads of a block wait at different barriers" "[0, 0, 0] waits";
    read_unwritten: 1 36 "read of 4 bytes that nothing has written" "byte 400 of argument 3";
    accumulate_into_unwritten: 0 9 "atomic access of 4 bytes that nothing" "400 of argument 3";
    unsigned_index_below_zero: 0 0 "out-of-bounds read" "byte -4 of the shared variable `tile`";
    variable_past_end: 0 4 "out-of-bounds write" "byte 16 of the variable `weights`";
    division_by_zero: 0 8 "integer division by zero";
}

#[test]
fn wrong_masks_and_undefined_arithmetic_are_found_at_their_line() -> Result<()> {
    let cases = [
        ("__shfl_sync(0xffff, t, 0)", 16, "lane 16 calls a warp operation whose mask 0x0000ffff"),
        ("__ballot_sync(~4u, 1)", 2, "lane 2 calls a warp operation whose mask 0xfffffffb"),
        (
            "t < 16 ? __shfl_sync(0xffff, t, 20) : 0",
            0,
            "a shuffle with the mask 0x0000ffff reads lane 20",
        ),
        (
            "t < 8 ? __shfl_xor_sync(0xff, t, 8) : 0",
            0,
            "a shuffle with the mask 0x000000ff reads lane 8",
        ),
        ("1u << t", 32, "shift of a 32-bit integer by 32"),
        ("1ll >> (3 - t)", 4, "shift of a 64-bit integer by -1"),
        ("2147483640 + t", 8, "signed integer overflow"),
        ("t * 0x8000000", 16, "signed integer overflow"),
        ("in[0] * t * 1e9f", 3, "conversion of a floating-point value"),
    ];
    let kernel = |(number, (value, ..)): (usize, &(&str, u32, &str))| {
        format!(
            "__global__ void k{number}(float* out, const float* in, float*) {{ \
             const int t = threadIdx.x; const int value = {value}; out[t] = value; }}\n"
        )
    };
    let image = compile("k.cu", &cases.iter().enumerate().map(kernel).collect::<String>());
    for (number, (_, thread, words)) in cases.iter().enumerate() {
        let (line, who) = (format!("k.cu:{}: {words}", number + 1), format!("thread [{thread}, 0"));
        fails(Rig::new(&image, &format!("k{number}"))?.run(), DeviceFault, &[&line, &who]);
    }
    Ok(())
}

#[test]
fn sound_kernels_pass_and_give_their_results() -> Result<()> {
    let image = compile("sound.cu", SOUND);
    for rest in SOUND.split("\nKERNEL(").skip(1) {
        let name = rest.split(')').next().unwrap();
        let mut rig = Rig::new(&image, name)?;
        rig.run()?;
        assert_eq!(rig.stream.download(&rig.out)?, [1.0; 128], "{name}");
    }
    Ok(())
}

#[test]
fn the_bounds_are_the_slices_and_nothing_beyond_them_is_written() -> Result<()> {
    let Rig { stream, kernel, input, mut fresh, .. } = Rig::new(&FAULTS_IMAGE, "write_past_end")?;
    let mut wide = stream.zeros::<f32>(256)?;
    let address = wide.address().0 as usize;
    let outcome = launch(&stream, &kernel, (wide.slice_mut(8..136)?, &input, &mut fresh));
    fails(outcome, DeviceFault, &["byte 512 of argument 1, which has 512 bytes"]);
    // SAFETY: the host's device memory is the process's, `wide` is alive, and its work has ended.
    let edge = unsafe { *std::ptr::with_exposed_provenance::<[f32; 2]>(address + 135 * 4) };
    assert_eq!(edge, [1.0, 0.0]);
    Ok(())
}

#[test]
fn a_raw_address_is_bounded_by_its_allocation() -> Result<()> {
    let Rig { stream, kernel, mut out, input, fresh } = Rig::new(&FAULTS_IMAGE, "read_past_end")?;
    let outcome = launch(&stream, &kernel, (&mut out, input.address(), &fresh));
    fails(outcome, DeviceFault, &["thread [63, 0, 0]", "byte 512 of argument 2"]);
    Ok(())
}

#[test]
fn a_copy_of_unwritten_memory_is_unwritten() -> Result<()> {
    let mut rig = Rig::new(&FAULTS_IMAGE, "read_unwritten")?;
    let mut copy = rig.stream.alloc(128)?;
    rig.stream.copy(&mut copy, &rig.fresh)?;
    rig.stream.copy(copy.slice_mut(100..110)?, rig.input.slice(..10)?)?;
    rig.fresh = copy;
    fails(rig.run(), DeviceFault, &["nothing has written", "byte 440 of argument 3"]);
    Ok(())
}

#[test]
fn memory_that_is_allocated_again_is_unwritten() -> Result<()> {
    let mut rig = Rig::new(&FAULTS_IMAGE, "read_unwritten")?;
    drop(rig.stream.zeros::<f32>(128)?);
    rig.fresh = rig.stream.alloc(128)?;
    fails(rig.run(), DeviceFault, &["nothing has written", "byte 0 of argument 3"]);
    Ok(())
}

#[test]
fn recorded_work_is_checked_by_its_buffers_and_by_its_holes() -> Result<()> {
    for name in ["write_past_end", "write_to_input"] {
        let Rig { stream, kernel, input, mut fresh, .. } = Rig::new(&FAULTS_IMAGE, name)?;
        let (mut hole, mut args) = (Hole::default(), ArgList::new());
        (hole.len, hole.is_written) = (512, true);
        args.push_hole(hole, Param::new(8, ParamKind::Pointer)).push(&input).push(&mut fresh);
        let step = Step::launch(&kernel, grid(), &LaunchOptions::new(), &args)?.unwrap();
        let template = Template::new(stream.device(), [(step, Vec::new())], 1)?;
        let mut wide = stream.zeros::<f32>(256)?;
        // SAFETY: as in `launch`, and the hole points into the buffer that is named.
        unsafe { template.run(&stream, &[wide.address().0], (&mut wide,)) }?;
        fails(stream.synchronize(), DeviceFault, &[&place(name).unwrap()]);
    }
    Ok(())
}

#[test]
fn a_graph_may_use_what_its_buffer_has_grown_to_but_no_more_than_a_shorter_slice() -> Result<()> {
    for (recorded, capacity, bound) in [(1, 129, None), (1, 128, Some(512)), (2, 129, Some(4))] {
        let Rig { stream, kernel, input, mut fresh, .. } =
            Rig::new(&FAULTS_IMAGE, "write_past_end")?;
        let mut grown = stream.device().growable::<f32>(capacity)?;
        grown.resize(recorded)?;
        // SAFETY: the checking device stops the kernel before any stray access.
        let (graph, ()) = unsafe {
            stream.capture(|| {
                stream.launch(&kernel, grid(), (grown.slice_mut(..1)?, &input, &mut fresh))
            })
        }?;
        grown.resize(capacity)?;
        let outcome = stream.replay(&graph).and_then(|()| stream.synchronize());
        match bound {
            Some(bytes) => {
                drop(fails(outcome, DeviceFault, &[&format!("which has {bytes} bytes")]))
            }
            None => outcome?,
        }
    }
    Ok(())
}

#[test]
fn code_is_loaded_only_by_the_kind_of_device_that_compiled_it() -> Result<()> {
    let plain = new_device()?.compile_image("__global__ void k() {}", &CompileOptions::new())?;
    for (image, device, words) in [
        (&plain, checking().open()?, "without checks"),
        (&FAULTS_IMAGE, new_device()?, "with checks"),
    ] {
        // SAFETY: it is the compiler's output.
        let spec = unsafe { ModuleSpec::new().image(image.bytes.clone()) };
        fails(device.load_spec(&spec), InvalidImage, &[words]);
    }
    Ok(())
}
