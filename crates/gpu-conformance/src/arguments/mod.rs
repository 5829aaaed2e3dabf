//! Every kind of kernel argument, and the check against the kernel's signature.

use gpu_core::ErrorKind::InvalidLaunch;
use gpu_core::{
    Arg, ArgList, Args, Buffer, ByValue, Bytes, Device, Grid, Reads, Result, Stream, Writes,
};

use crate::fixture::{delay, fails, module, words};

cases! {
    __arguments_cases;
    Shared scalars_of_every_width_arrive,
    Shared structs_arrive_at_the_offsets_that_the_kernel_has,
    Shared struct_of_2_kib_is_copied_when_the_launch_is_queued,
    Shared every_kind_of_memory_is_a_pointer_and_none_is_null,
    Shared memory_behind_stored_pointers_is_ordered_when_it_is_named,
    Shared long_list_built_at_run_time_arrives_and_can_be_launched_again,
    Shared wrong_number_size_or_alignment_of_arguments_is_refused_and_nothing_runs,
}

/// Launches one thread of a kernel in `kernels.cu`.
///
/// # Safety
/// The arguments are what that kernel needs, or are refused for their number or size.
unsafe fn launch<'a>(stream: &Stream, name: &str, args: impl Args<'a>) -> Result<()> {
    let kernel = module(stream.device(), include_str!("kernels.cu"))?.kernel(name)?;
    // SAFETY: the caller's arguments fit the kernel, and one thread cannot race.
    unsafe { stream.launch(&kernel, Grid::new(1, 1), args) }
}

fn scalars_of_every_width_arrive(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let mut out = stream.zeros::<f64>(11)?;
    let (wide, size) = (-(1i64 << 40), 1usize << 33);
    let args =
        (&mut out, true, -2i8, 0.1f64, -300i16, 1.5f32, 200u8, wide, 60_000u16, -7, size, u32::MAX);
    // SAFETY: the types match, and it writes 11 elements.
    unsafe { launch(&stream, "scalars", args)? };
    let small = [1.0, -2.0, 0.1, -300.0, 1.5, 200.0];
    let large = [wide as f64, 60_000.0, -7.0, size as f64, f64::from(u32::MAX)];
    assert_eq!(stream.download(&out)?, [&small[..], &large].concat());
    Ok(())
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Pair([u64; 2]);

// SAFETY: it is two integers, with no padding.
unsafe impl gpu_core::bytemuck::NoUninit for Pair {}

fn structs_arrive_at_the_offsets_that_the_kernel_has(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let mut out = stream.zeros::<u64>(6)?;
    let args = (1u8, ByValue(Pair([2, u64::MAX])), 4u32, Bytes(&[5, 6, 7]), &mut out);
    // SAFETY: the layouts match, and it writes 6 elements.
    unsafe { launch(&stream, "padded", args)? };
    assert_eq!(stream.download(&out)?, [1, 2, u64::MAX, 4, 5, 7]);
    Ok(())
}

fn struct_of_2_kib_is_copied_when_the_launch_is_queued(device: &Device) -> Result<()> {
    let (stream, mut block) = (device.stream()?, words(512, 1));
    let mut out = stream.zeros::<u32>(512)?;
    delay(&stream)?;
    // SAFETY: the block has 512 words, and it writes as many.
    unsafe { launch(&stream, "block", (&mut out, Bytes(gpu_core::bytemuck::cast_slice(&block))))? };
    std::hint::black_box(&mut block).fill(0);
    assert_eq!(stream.download(&out)?, words(512, 1));
    Ok(())
}

fn every_kind_of_memory_is_a_pointer_and_none_is_null(device: &Device) -> Result<()> {
    fn read<'a>(stream: &Stream, out: &'a mut Buffer<i32>, from: impl Arg<'a>) -> Result<()> {
        // SAFETY: each caller passes null or at least one element.
        unsafe { launch(stream, "optional", (out, from)) }
    }
    let stream = device.stream()?;
    let (buffer, pinned) = (stream.upload(&[1, 2])?, device.pinned_from(&[3, 4])?);
    let view = stream.upload(&[5, 6])?.into_view();
    let mut outs = [(); 8].map(|()| stream.zeros(1).unwrap());
    read(&stream, &mut outs[0], &buffer)?;
    read(&stream, &mut outs[1], buffer.slice(1..)?)?;
    read(&stream, &mut outs[2], &pinned)?;
    read(&stream, &mut outs[3], Some(pinned.slice(1..)?))?;
    read(&stream, &mut outs[4], &view)?;
    read(&stream, &mut outs[5], view.view(1..)?.write())?;
    read(&stream, &mut outs[6], buffer.address())?;
    read(&stream, &mut outs[7], None::<&Buffer<i32>>)?;
    assert_eq!(outs.map(|out| stream.download(&out).unwrap()[0]), [1, 2, 3, 4, 5, 6, 1, -1]);
    Ok(())
}

fn memory_behind_stored_pointers_is_ordered_when_it_is_named(device: &Device) -> Result<()> {
    let (a, b) = (device.stream()?, device.stream()?);
    let (mut from, mut to) = (a.zeros::<i32>(1)?, a.zeros::<i32>(1)?);
    let pointers = ByValue([to.address(), from.address()]);
    delay(&a)?;
    a.fill(&mut from, 41)?;
    // SAFETY: it reads and writes one element each of the buffers that are named.
    unsafe { launch(&b, "indirect", (Reads::new(&from), pointers, Writes::new(&mut to)))? };
    drop(from);
    assert_eq!(a.download(&to)?, [42]);
    Ok(())
}

fn long_list_built_at_run_time_arrives_and_can_be_launched_again(device: &Device) -> Result<()> {
    let (a, b) = (device.stream()?, device.stream()?);
    let inputs: Vec<_> = (0..40).map(|number| a.upload(&[number]).unwrap()).collect();
    let mut out = a.zeros::<i32>(40)?;
    let mut list = ArgList::new();
    list.push(&mut out).extend(&inputs);
    for stream in [&a, &b] {
        // SAFETY: it reads one element of each input, and writes 40.
        unsafe { launch(stream, "forty", &list)? };
    }
    drop(list);
    assert!(a.download(&out)?.into_iter().eq(0..40));
    Ok(())
}

fn wrong_number_size_or_alignment_of_arguments_is_refused_and_nothing_runs(
    device: &Device,
) -> Result<()> {
    let stream = device.stream()?;
    let mut out = stream.zeros::<u64>(6)?;
    // SAFETY: each list is refused.
    unsafe {
        let few = launch(&stream, "optional", (&mut out,));
        fails(few, InvalidLaunch, &["`optional` takes 2 arguments, but 1 was given"]);
        let many = launch(&stream, "optional", (&mut out, 0u64, 0u64));
        fails(many, InvalidLaunch, &["but 3 were given"]);
        fails(launch(&stream, "optional", (&mut out, 0u32)), InvalidLaunch, &["argument 2"]);
        let short = (1u8, ByValue([2u32; 3]), 4u32, Bytes(&[5; 3]), &mut out);
        fails(launch(&stream, "padded", short), InvalidLaunch, &["16 bytes", "12 bytes"]);
        let loose = (1u8, ByValue([2u64; 2]), 4u32, Bytes(&[5; 3]), &mut out);
        fails(launch(&stream, "padded", loose), InvalidLaunch, &["aligned to 16", "aligned to 8"]);
    }
    assert_eq!(stream.download(&out)?, [0; 6]);
    Ok(())
}
