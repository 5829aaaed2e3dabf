//! Modules in several forms, their cache, unloading, and work that others queue.

use std::ffi::c_void;
use std::sync::Barrier;

use gpu_core::ErrorKind::{InvalidArgument, InvalidImage, InvalidLaunch, NotFound};
use gpu_core::backend::Pattern;
use gpu_core::{
    CompileOptions, Device, Grid, Kernel, LaunchOptions, Module, ModuleCache, ModuleSpec, Result,
};

use crate::fixture::{Add, delay, fails};

cases! {
    __specs_cases;
    Shared private_module_is_found_only_through_its_own_spec,
    Shared image_that_suits_is_taken_before_others_and_before_source,
    Shared spec_that_does_not_suit_lists_what_was_offered_and_what_is_needed,
    Shared truncated_image_is_refused,
    Shared image_loads_once_however_many_threads_race,
    Shared overwritten_image_of_equal_length_is_another_module,
    Shared dropped_cache_unloads_what_has_no_other_handle,
    Shared unloading_waits_for_queued_work_and_is_refused_while_a_kernel_is_held,
    Shared variable_is_found_among_all_modules,
    Shared raw_launch_is_ordered_by_claims,
    Shared foreign_work_is_ordered_by_what_it_names,
}

/// PTX for a device that will never be.
const ALIEN: &[u8] = b".version 8.0 .target sm_9990 .address_size 64 .entry number() { ret; }";

/// The kernel `number` stores how often it has run, plus `base`.
fn source(base: u32, counter: &str) -> String {
    format!(
        "__device__ unsigned {counter};
         extern \"C\" __global__ void number(unsigned* x) {{ *x = {base} + ++{counter}; }}"
    )
}

fn image(device: &Device, base: u32, counter: &str) -> Result<Vec<u8>> {
    Ok(device.compile_image(&source(base, counter), &CompileOptions::new())?.bytes)
}

fn spec_of(image: &[u8]) -> ModuleSpec {
    // SAFETY: each image here is a compiler's output, or is refused before a driver sees it.
    unsafe { ModuleSpec::new().image(ALIEN).image(image.to_vec()) }
}

fn run(number: &Kernel) -> Result<u32> {
    let stream = number.device().stream()?;
    let mut x = stream.zeros(1)?;
    // SAFETY: one thread writes four bytes and its own variable, and the download waits for it.
    unsafe { stream.launch(number, Grid::new(1, 1), (&mut x,))? };
    Ok(stream.download(&x)?[0])
}

fn image_that_suits_is_taken_before_others_and_before_source(device: &Device) -> Result<()> {
    let with_source = |spec: ModuleSpec| spec.source(source(200, "runs"), CompileOptions::new());
    let number = |spec| run(&device.load_spec(&with_source(spec))?.kernel("number")?);
    assert_eq!(number(spec_of(&image(device, 100, "runs")?))?, 101);
    assert_eq!(number(spec_of(ALIEN))?, 201);
    Ok(())
}

fn spec_that_does_not_suit_lists_what_was_offered_and_what_is_needed(
    device: &Device,
) -> Result<()> {
    let words = ["PTX for sm_9990", "11 bytes", &device.info().target];
    fails(device.load_spec(&spec_of(b"not a image")), InvalidImage, &words);
    fails(device.load_spec(&ModuleSpec::new()), InvalidImage, &["nothing"]);
    Ok(())
}

fn truncated_image_is_refused(device: &Device) -> Result<()> {
    let image = image(device, 100, "runs")?;
    for len in [4, 64, image.len() / 2, image.len() - 9] {
        fails(device.load_spec(&spec_of(&image[..len])), InvalidImage, &[]);
    }
    device.synchronize()
}

fn image_loads_once_however_many_threads_race(device: &Device) -> Result<()> {
    let image: &'static [u8] = image(device, 100, "runs")?.leak();
    let (cache, start) = (ModuleCache::new(device), Barrier::new(8));
    let find = |by_address: bool| -> Result<&Module> {
        start.wait();
        // SAFETY: it is the compiler's output.
        unsafe {
            match by_address {
                true => cache.module_static(image),
                false => cache.module(&ModuleSpec::new().image(image)),
            }
        }
    };
    let modules: Vec<_> = std::thread::scope(|scope| {
        let threads = [true, false].repeat(4).into_iter().map(|by| scope.spawn(move || find(by)));
        threads.collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    for (count, module) in (101..).zip(modules) {
        assert_eq!(run(module?.kernel_ref("number")?)?, count);
    }
    let description = cache.to_string();
    assert!(description.starts_with("1 module on") && description.ends_with(": number"), "{cache}");
    Ok(())
}

fn overwritten_image_of_equal_length_is_another_module(device: &Device) -> Result<()> {
    let (mut bytes, cache) = (image(device, 100, "runs")?, ModuleCache::new(device));
    // The spec borrows the bytes, so the cache sees both images at one address.
    let run_borrowed = |bytes: &[u8]| {
        // SAFETY: it is a compiler's output. The spec is dropped before the bytes change or are
        // freed, and a cache keeps no reference to a spec's images.
        let spec = unsafe { ModuleSpec::new().image(&*std::ptr::from_ref(bytes)) };
        run(cache.kernel(&spec, "number")?)
    };
    assert_eq!(run_borrowed(&bytes)?, 101);
    bytes.copy_from_slice(&image(device, 101, "runs")?);
    assert_eq!(run_borrowed(&bytes)?, 102);
    assert_eq!(cache.modules().count(), 2);
    Ok(())
}

fn dropped_cache_unloads_what_has_no_other_handle(device: &Device) -> Result<()> {
    let cache = ModuleCache::new(device);
    cache.module(&spec_of(&image(device, 0, "of_the_dropped")?))?;
    let kept = cache.module(&spec_of(&image(device, 0, "of_the_kept")?))?.clone();
    device.global::<u32>("of_the_dropped")?;
    drop(cache);
    fails(device.global::<u32>("of_the_dropped"), NotFound, &["of_the_dropped"]);
    assert_eq!(run(&kept.kernel("number")?)?, 1);
    Ok(())
}

fn unloading_waits_for_queued_work_and_is_refused_while_a_kernel_is_held(
    device: &Device,
) -> Result<()> {
    let (stream, module) = (device.stream()?, device.compile(Add::SOURCE)?);
    let (add, mut buffer) = (Add(module.kernel("add")?), stream.zeros(3)?);
    delay(&stream)?;
    add.in_place(&stream, &mut buffer, 4)?;
    let refused = module.unload().unwrap_err();
    fails(Err::<(), _>(refused.error), InvalidArgument, &["`add`"]);
    drop(add);
    // Another case's search for a variable has every module for a moment.
    let mut module = refused.value;
    while let Err(refused) = module.unload() {
        fails(Err::<(), _>(refused.error), InvalidArgument, &["a clone"]);
        module = refused.value;
    }
    assert!(stream.is_idle()?);
    assert_eq!(stream.download(&buffer)?, [4; 3]);
    Ok(())
}

fn variable_is_found_among_all_modules(device: &Device) -> Result<()> {
    let (stream, module) = (device.stream()?, device.compile(&source(0, "sought"))?);
    assert_eq!(module.global_names(), ["sought"]);
    run(&module.kernel("number")?)?;
    let found = device.global::<u32>("sought")?;
    assert_eq!(found.address(), module.global::<u32>("sought")?.address());
    assert_eq!(stream.download(&found)?, [1]);
    let _twin = device.compile(&source(0, "sought"))?;
    fails(device.global::<u32>("sought"), NotFound, &["2 loaded modules"]);
    Ok(())
}

fn raw_launch_is_ordered_by_claims(device: &Device) -> Result<()> {
    let (a, b, add) = (device.stream()?, device.stream()?, Add::on(device)?);
    let mut buffer = a.alloc::<u32>(5)?;
    delay(&a)?;
    a.fill(&mut buffer, 1)?;
    let (address, value, len) = (buffer.address(), 2u32, 5u32);
    let (pointer, options) = ((&raw const address).cast(), LaunchOptions::new());
    let args: [*const c_void; 4] =
        [pointer, pointer, (&raw const value).cast(), (&raw const len).cast()];
    // SAFETY: the kernel touches five elements, which are claimed on both sides of it.
    let launch = |grid, args| unsafe { b.launch_raw(&add.0, grid, &options, args) };
    b.claim((&mut buffer,))?;
    delay(&b)?;
    launch(Grid::covering(5), args.as_ptr())?;
    b.claim((&mut buffer,))?;
    assert_eq!(a.download(&buffer)?, [3; 5]);
    fails(launch(Grid::new(1, 1 << 20), args.as_ptr()), InvalidLaunch, &["1048576 threads"]);
    fails(launch(Grid::covering(5), std::ptr::null()), InvalidLaunch, &["null"]);
    Ok(())
}

fn foreign_work_is_ordered_by_what_it_names(device: &Device) -> Result<()> {
    let (a, b) = (device.stream()?, device.stream()?);
    let mut buffer = a.alloc::<u32>(4)?;
    delay(&a)?;
    a.fill(&mut buffer, 1)?;
    let address = buffer.address();
    // SAFETY: the fill writes half of the buffer, which is named as written.
    unsafe { b.foreign((&mut buffer,), |raw, on| raw.fill(on, address, Pattern::U32(7), 2))? };
    assert_eq!(a.download(&buffer)?, [7, 7, 1, 1]);
    Ok(())
}

fn private_module_is_found_only_through_its_own_spec(device: &Device) -> Result<()> {
    const SOURCE: &str = "__device__ int private_length; __global__ void k() { private_length++; }";
    let (cache, stream) = (gpu_core::ModuleCache::new(device), device.stream()?);
    let [own, other] = [(); 2].map(|()| ModuleSpec::from_source(SOURCE).private());
    let length = |spec: &ModuleSpec| cache.module(spec)?.global::<i32>("private_length");
    stream.fill(length(&own)?.write(), 1)?;
    stream.fill(length(&other)?.write(), 2)?;
    assert_eq!(stream.download(&length(&own)?)?, [1]);
    fails(device.global::<i32>("private_length"), gpu_core::ErrorKind::NotFound, &[]);
    assert_eq!(cache.modules().count(), 0);
    Ok(())
}
