//! Compiling, names, options and variables.

use gpu_core::ErrorKind::{Compile, InvalidArgument, InvalidImage, NotFound};
use gpu_core::{CompileOptions, Device, Grid, Image, Kernel, Reads, Result, Writes};

use crate::fixture::{Add, delay, fails, module};

cases! {
    __modules_cases;
    Shared kernel_is_found_as_the_source_spells_it,
    Shared listed_names_find_every_kernel_once,
    Shared unknown_or_ambiguous_name_gets_the_choices,
    Shared options_define_macros_supply_headers_and_instantiate_templates,
    Shared option_that_would_become_code_is_refused,
    Shared compile_error_names_the_file_the_line_and_the_cause,
    Shared empty_image_is_refused,
    Shared queued_kernel_outlives_its_module,
    Shared variables_are_read_written_and_ordered_like_buffers,
    Shared two_modules_of_one_source_have_variables_of_their_own,
}

const NAMES: &str = r#"
    extern "C" __global__ void plain(int* x) { *x = 1; }
    __global__ void mangled(int* x) { *x = 2; }
    namespace outer { namespace inner {
        __global__ void nested(int* x) { *x = 3; }
        __global__ void twin(int* x) { *x = 4; }
        __global__ void twin(unsigned* x) { *x = 5; }
    } }
    template <int N> __global__ void number(int* x) { *x = N; }
    template __global__ void number<6>(int*);
    template __global__ void number<7>(int*);
    __device__ int helper(int x) { return x; }
"#;

const VARIABLES: &str = "
    __constant__ int factors[3] = {1, 2, 3};
    __device__ int total = 100;
    __global__ void accumulate() { total += factors[0] * factors[1] * factors[2]; }
";

/// Runs a kernel that stores one number through its one parameter, and gives the number.
fn number_of(kernel: &Kernel) -> Result<i32> {
    let stream = kernel.device().stream()?;
    let mut number = stream.zeros(1)?;
    // SAFETY: one thread writes four bytes.
    unsafe { stream.launch(kernel, Grid::new(1, 1), (&mut number,))? };
    Ok(stream.download(&number)?[0])
}

fn kernel_is_found_as_the_source_spells_it(device: &Device) -> Result<()> {
    let module = module(device, NAMES)?;
    for (name, number) in [
        ("plain", 1),
        ("mangled", 2),
        ("mangled(int*)", 2),
        ("nested", 3),
        ("inner::nested", 3),
        ("outer::inner::nested", 3),
        ("outer::inner::twin(int *)", 4),
        ("twin(unsigned int*)", 5),
        ("number<6>", 6),
        ("number< 7 >", 7),
    ] {
        let kernel = module.kernel(name)?;
        assert_eq!((kernel.name(), number_of(&kernel)?), (name, number));
    }
    Ok(())
}

fn listed_names_find_every_kernel_once(device: &Device) -> Result<()> {
    let module = module(device, NAMES)?;
    let number = |name| number_of(&module.kernel(name)?);
    let mut numbers = module.kernel_names().into_iter().map(number).collect::<Result<Vec<_>>>()?;
    numbers.sort_unstable();
    assert_eq!(numbers, [1, 2, 3, 4, 5, 6, 7]);
    Ok(())
}

fn unknown_or_ambiguous_name_gets_the_choices(device: &Device) -> Result<()> {
    let module = module(device, NAMES)?;
    fails(module.kernel("plane"), NotFound, &["plane", "plain", "mangled"]);
    fails(module.kernel("twin"), NotFound, &["twin(int*)", "twin(unsigned int*)"]);
    fails(module.kernel("number"), NotFound, &["number<6>", "number<7>"]);
    for name in ["helper", "", "plain\0", "pl\u{e4}in"] {
        fails(module.kernel(name), NotFound, &[]);
    }
    for name in ["missing", "plain\0"] {
        fails(module.global::<u8>(name), NotFound, &[]);
    }
    Ok(())
}

fn options_define_macros_supply_headers_and_instantiate_templates(device: &Device) -> Result<()> {
    let source = r#"
        #include "lib/base.cuh"
        template <class T> __global__ void size(int* x) { *x = BASE + TWICE(sizeof(T)) + sizeof(TEXT); }
    "#;
    let options = CompileOptions::new()
        .header("lib/base.cuh", "#define BASE 1000\n")
        .define("TWICE(x)", "(2 * (x))")
        .define("TEXT", r#""a 'b' $c;""#)
        .instantiate("size<char>")
        .instantiate("size<unsigned long long>")
        .flag("no-such-backend", "--no-such-flag")
        .fast_math(true)
        .line_info(true);
    let module = device.compile_with(source, &options)?;
    assert_eq!(number_of(&module.kernel("size<char>")?)?, 1012);
    assert_eq!(number_of(&module.kernel("size<unsigned long long>")?)?, 1026);
    Ok(())
}

fn option_that_would_become_code_is_refused(device: &Device) -> Result<()> {
    let options = CompileOptions::new().define("A", "1\n#error");
    fails(device.compile_with(Add::SOURCE, &options), InvalidArgument, &["one line"]);
    Ok(())
}

fn compile_error_names_the_file_the_line_and_the_cause(device: &Device) -> Result<()> {
    let source = format!("{}__global__ void k() {{ undeclared_thing(); }}", "\n".repeat(76));
    let options = CompileOptions::new().file_name("my kernel.cu");
    let words = ["my kernel.cu", "77", "undeclared_thing"];
    fails(device.compile_with(&source, &options), Compile, &words);
    device.synchronize()
}

fn empty_image_is_refused(device: &Device) -> Result<()> {
    // SAFETY: there is no code to run.
    fails(unsafe { device.load(&Image::new([])) }, InvalidImage, &["empty"]);
    Ok(())
}

fn queued_kernel_outlives_its_module(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let add = Add(device.compile(Add::SOURCE)?.kernel("add")?);
    let mut buffer = stream.zeros(10)?;
    delay(&stream)?;
    add.in_place(&stream, &mut buffer, 4)?;
    drop((add, stream));
    assert_eq!(device.stream()?.download(&buffer)?, [4; 10]);
    Ok(())
}

fn variables_are_read_written_and_ordered_like_buffers(device: &Device) -> Result<()> {
    let (module, a, b) = (device.compile(VARIABLES)?, device.stream()?, device.stream()?);
    let (factors, total) = (module.global::<i32>("factors")?, module.global::<i32>("total")?);
    let accumulate = module.kernel("accumulate")?;
    assert_eq!((a.download(&factors)?, a.download(&total)?), (vec![1, 2, 3], vec![100]));
    fails(module.global::<u64>("factors"), InvalidArgument, &["12 bytes"]);

    delay(&a)?;
    a.upload_into(module.global::<i32>("factors")?.write(), &[2, 3, 4])?;
    let names = (Reads::new(&factors), Writes::new(total.write()));
    // SAFETY: one thread touches the two variables, which are named.
    unsafe { b.launch(&accumulate, Grid::new(1, 1), names)? };
    drop((module, accumulate, factors));
    assert_eq!(a.download(&total)?, [124]);
    assert_eq!(total.into_buffer().unwrap_err().error.kind(), InvalidArgument);
    Ok(())
}

fn two_modules_of_one_source_have_variables_of_their_own(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let first = device.compile(VARIABLES)?.global::<i32>("total")?;
    stream.fill(first.write(), 1)?;
    stream.synchronize()?;
    let second = device.compile(VARIABLES)?.global::<i32>("total")?;
    assert_eq!((stream.download(&first)?, stream.download(&second)?), (vec![1], vec![100]));
    Ok(())
}
