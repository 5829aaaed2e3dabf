//! The same cases on the CPU, on a checking CPU, and on each vendor's GPU.

#![allow(clippy::unwrap_used)]

mod errors;
mod graphs;
mod random;
mod reference;

use gpu_core::{Backend, Device, Result, bf16, f16};
use gpu_math::Matmul;
use reference::{check_products, check_transforms};

fn products(
    device: &Device,
    cases: u64,
    any_strides: bool,
    adapt: fn(Matmul) -> Matmul,
) -> Result<()> {
    let stream = device.stream()?;
    check_products::<f16>(&stream, cases, any_strides, adapt)?;
    check_products::<bf16>(&stream, cases, any_strides, adapt)?;
    check_products::<f32>(&stream, cases, any_strides, adapt)?;
    check_products::<f64>(&stream, cases, any_strides, adapt)
}

/// `MATH_CASES` changes how many seeds each property gets.
fn cases(usual: u64) -> u64 {
    std::env::var("MATH_CASES").map_or(usual, |it| it.parse().unwrap())
}

fn library_products_agree_with_the_reference(device: &Device) -> Result<()> {
    products(device, cases(80), true, |it| it)
}

fn portable_products_agree_with_the_reference(device: &Device) -> Result<()> {
    products(device, cases(40), true, Matmul::portable)
}

fn tuned_products_agree_with_the_reference(device: &Device) -> Result<()> {
    check_products::<bf16>(&device.stream()?, 12, false, Matmul::tuned)
}

fn transforms_agree_with_their_definition_and_keep_their_input(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    check_transforms::<f32>(&stream, cases(60))
        .and_then(|()| check_transforms::<f64>(&stream, cases(60)))
}

fn tf32_is_used_only_when_it_is_asked_for(device: &Device) -> Result<()> {
    let (stream, fine) = (device.stream()?, 1.0 + 0.5f32.powi(14));
    let (a, b, mut c) = (
        stream.upload(&[fine; 256 * 256])?,
        stream.upload(&[1.0; 256 * 256])?,
        stream.alloc(256 * 256)?,
    );
    Matmul::new(256, 256, 256).run(&stream, &mut c, &a, &b)?;
    assert_eq!(stream.download(&c)?[0], 256.0 * fine);
    Matmul::new(256, 256, 256).tf32().run(&stream, &mut c, &a, &b)?;
    let capability = device.info().target.strip_prefix("sm_").and_then(|it| it.parse::<u32>().ok());
    assert_eq!(stream.download(&c)?[0], if capability >= Some(80) { 256.0 } else { 256.0 * fine });
    Ok(())
}

macro_rules! suite {
    ($($(#[$meta:meta])* $name:ident: $device:expr;)*) => {$(
        mod $name {
            use super::*;

            suite!(@cases [$(#[$meta])*] $device;
                library_products_agree_with_the_reference in super,
                portable_products_agree_with_the_reference in super,
                tuned_products_agree_with_the_reference in super,
                transforms_agree_with_their_definition_and_keep_their_input in super,
                tf32_is_used_only_when_it_is_asked_for in super,
                philox_gives_its_published_vectors in random,
                seed_gives_the_same_bits_everywhere_and_in_any_pieces in random,
                numbers_follow_their_distributions in random,
                replay_multiplies_transforms_and_draws_anew in graphs,
                executable_takes_new_addresses_and_refuses_an_aliased_product in graphs,
                work_is_ordered_across_streams_and_traced_by_name in graphs
            );
        }
    )*};
    (@cases $metas:tt $device:expr; $($case:ident in $module:ident),*) => {$(
        suite!(@case $metas $device; $case in $module);
    )*};
    (@case [$(#[$meta:meta])*] $device:expr; $case:ident in $module:ident) => {
        #[test]
        $(#[$meta])*
        fn $case() -> Result<()> {
            $module::$case(&$device?)
        }
    };
}

suite! {
    host: gpu_host::new_device();
    #[ignore = "needs an NVIDIA GPU, cuBLASLt and cuFFT"]
    cuda: gpu_cuda::CudaBackend::new().open(0);
    #[ignore = "needs an AMD GPU, and hipFFT for the transforms"]
    hip: gpu_hip::HipBackend::new().open(0);
}

#[test]
fn checking_device_finds_no_fault_in_the_kernels_or_their_results() -> Result<()> {
    let device = gpu_host::HostOptions::new().check(true).open()?;
    check_products::<f32>(&device.stream()?, 16, true, |it| it)?;
    graphs::replay_multiplies_transforms_and_draws_anew(&device)
}

#[test]
#[ignore = "needs cuBLASLt and cuFFT, which `cargo xtask test math` installs"]
fn nvidias_libraries_have_every_routine() -> Result<()> {
    assert!(Matmul::library("cuda")?.starts_with("cuBLASLt 1"));
    assert!(gpu_math::Fft::library("cuda")?.starts_with("cuFFT 1"));
    Ok(())
}
