//! Generated bindings, and signatures that are checked at run time.

use streamexec::exec::{Array, Recorder};
use streamexec::typed::Void;
use streamexec::{ByValue, CompileOptions, ErrorKind, Grid, LaunchOptions, Result, bf16, f16};

mod kernels {
    streamexec::bindings!("typed");
}

mod instances {
    streamexec::bindings!("instances");
}

mod offset {
    streamexec::bindings!("offset");
}

use kernels::{Plan, Range, Sign, float2, float4, int3};

const SOURCE: &str = include_str!("kernels.cu");

#[test]
fn one_function_queues_on_a_stream_in_a_capture_and_in_a_recorder() -> Result<()> {
    let device = streamexec::default_device()?;
    let (stream, grid) = (device.stream()?, Grid::new(1, 2));
    let (x, mut y) = (stream.upload(&[1.0, 2.0])?, stream.zeros(2)?);
    let mut recorder = Recorder::new(&device);
    let (input, output) = (recorder.input([2]), recorder.array([2]));
    recorder.fill(output, 0.5)?;
    // SAFETY: each of the two threads touches its own element.
    unsafe {
        kernels::saxpy(&stream, (grid, &LaunchOptions::new()), &mut y, &x, 3.0, 2)?;
        let capture = device.capture()?;
        kernels::saxpy(capture.stream(), grid, y.slice_mut(..)?, x.slice(..)?, 10.0, 2)?;
        stream.replay(&capture.finish()?)?;
        kernels::saxpy(&mut recorder, grid, output, input, 2.0, 2)?;
    }
    assert_eq!(stream.download(&y)?, [13.0, 26.0]);
    let program = recorder.finish(input, output, &[])?;
    let results = streamexec::exec::Executable::run(&program, &stream, Array::from(y))
        .map_err(|it| it.error)?;
    assert_eq!(stream.download(results.into_leaves()[0].read::<f32>()?)?, [26.5, 52.5]);
    Ok(())
}

#[test]
fn structs_enums_halves_and_vectors_arrive_whole() -> Result<()> {
    let (stream, one) = (streamexec::default_device()?.stream()?, Grid::new(1, 1));
    let (mut double, mut four, mut long) = (stream.zeros(1)?, stream.zeros(2)?, stream.zeros(1)?);
    let (ranges, seven) = (
        [Range::default(), Range { first: 3, step: 0.25, ..Range::default() }],
        stream.upload(&[7])?,
    );
    let plan =
        Plan { ranges, type_: Sign::Minus, shift: float2 { x: 0.0, y: 1.0 }, ..Plan::default() };
    let (a, b, c) = (f16::from_f32(1.5), bf16::from_f32(-2.0), int3 { x: 0, y: 0, z: 9 });
    // SAFETY: the one thread touches the first element of each buffer.
    unsafe {
        kernels::match_(&stream, one, &mut double, plan, Sign::Plus, 100)?;
        kernels::mix(&stream, one, &mut four, a, b, c, None)?;
        kernels::mix(&stream, one, four.slice_mut(1..)?, a, b, c, &seven)?;
        kernels::set_i64(&stream, one, &mut long, 1 << 40)?;
    }
    assert_eq!((stream.download(&double)?, stream.download(&long)?), (vec![95.75], vec![1 << 40]));
    assert_eq!(stream.download(&four)?, [-1.0, 7.0].map(|w| float4 { x: 1.5, y: -2.0, z: 9.0, w }));
    Ok(())
}

#[test]
fn names_and_comments_come_from_the_source_however_it_is_saved() -> Result<()> {
    let code = streamexec::bindings(SOURCE, &CompileOptions::new())?;
    for part in
        ["/// Adds ```a * x``` to y, as in [the book].", "    self_: impl", "    target: impl"]
    {
        assert!(code.contains(part), "no `{part}` in\n{code}");
    }
    let from_windows = format!("\u{feff}{}", SOURCE.replace('\n', "\r\n"));
    assert_eq!(streamexec::bindings(&from_windows, &CompileOptions::new())?, code);
    Ok(())
}

#[test]
#[cfg_attr(cross_compiled, ignore = "a build script cannot cross-compile the host's kernels")]
fn a_named_template_instance_has_a_function() -> Result<()> {
    let stream = streamexec::device("host")?.stream()?;
    let mut y = stream.upload(&[5])?;
    // SAFETY: the one thread touches the one element.
    unsafe { instances::sets_scale_long_long_minus_3(&stream, Grid::new(1, 1), &mut y) }?;
    assert_eq!(stream.download(&y)?, [-15]);
    Ok(())
}

#[test]
fn an_embedded_source_keeps_its_options_and_headers_unless_a_module_is_given() -> Result<()> {
    let (stream, one) = (streamexec::default_device()?.stream()?, Grid::new(1, 1));
    let options = CompileOptions::new().header("base.cuh", "#define BASE 0").define("STEP", "30");
    let options = options.instantiate("offset<int>");
    let other = stream.device().compile_with(include_str!("offset.cu"), &options)?;
    let mut y = stream.zeros(2)?;
    // SAFETY: the one thread touches one element, and both modules have the same types.
    unsafe {
        offset::offset_int(&stream, one, &mut y)?;
        offset::offset_int((&other, &stream), one, y.slice_mut(1..)?)?;
    }
    assert_eq!(stream.download(&y)?, [102, 30]);
    Ok(())
}

fn assert_same_as_host(target: &str) -> Result<()> {
    let options = CompileOptions::new().instantiate("sets::scale<long long, -3>");
    let bindings = |target| streamexec::bindings(SOURCE, &options.clone().target(target));
    assert_eq!(bindings(target)?, bindings("host")?);
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn gpu_cuda_compiler_gives_the_same_bindings() -> Result<()> {
    assert_same_as_host("sm_90")
}

#[test]
#[ignore = "needs hipRTC"]
fn gpu_hip_compiler_gives_the_same_bindings() -> Result<()> {
    assert_same_as_host("gfx942")
}

#[test]
fn a_type_that_rust_cannot_express_names_its_kernel_and_parameter() {
    for declared in [
        "struct S { int bits : 3; };",
        "union S { int a; float b; };",
        "struct S;",
        "struct B { long b; }; struct S : B { long s; };",
    ] {
        let source = format!("{declared} __global__ void k(int n, const S* odd) {{}}");
        let error = streamexec::bindings(&source, &CompileOptions::new()).unwrap_err();
        assert!(error.message().contains("parameter 2 (`odd`) of the kernel `k`"), "{error}");
    }
}

#[test]
fn a_stated_signature_is_checked_against_the_real_one() -> Result<()> {
    let module = streamexec::default_device()?.compile(SOURCE)?;
    module.typed::<(*mut f32, *const f32, f32, u32)>("saxpy")?;
    module.typed::<(*mut f64, ByValue<Plan>, i16, usize)>("match")?;
    module.typed::<(*mut float4, f16, bf16, ByValue<int3>, *const Void)>("mix")?;
    let refused = [
        module.typed::<(*mut f64, *const f32, f32, u32)>("saxpy").err(),
        module.typed::<(*const f32, *const f32, f32, u32)>("saxpy").err(),
        module.typed::<(*mut f32, *const f32, f32, i32)>("saxpy").err(),
        module.typed::<(*mut f32, *const f32, f32)>("saxpy").err(),
        module.typed::<(*mut f64, ByValue<Range>, i16, usize)>("match").err(),
    ];
    assert_eq!(
        refused.each_ref().map(|it| it.as_ref().map(streamexec::Error::kind)),
        [Some(ErrorKind::InvalidLaunch); 5]
    );
    assert!(format!("{refused:?}").contains("it takes: (*mut f32, *const f32, f32, u32)"));
    Ok(())
}

#[test]
#[cfg_attr(cross_compiled, ignore = "it runs Cargo, which an emulator lacks")]
fn a_wrong_argument_does_not_compile() {
    trybuild::TestCases::new().compile_fail("typed/wrong/*.rs");
}
