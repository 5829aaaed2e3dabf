//! Donation, refusals and asynchrony.

use gpu_core::{ErrorKind, Refused};
use gpu_exec::{Profile, RunOptions, Tree};
use gpu_pjrt::{Buffer, Executable};

use super::{ADD, compile, device, four, values};
use crate::assert_fails;

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_donated_buffer_becomes_its_output_at_the_same_address() {
    let device = device(0);
    let (add, mut y, x) = (compile(device, ADD).unwrap(), four(device, 0.0), four(device, 2.0));
    let address = y.address().unwrap();
    for _ in 0..100 {
        [y, _] = add.run(&device, (y, &x)).unwrap().unpack().unwrap();
        assert_eq!(y.address().unwrap(), address);
    }
    assert_eq!(values(&y), [200.0; 4]);
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_borrowed_buffer_is_spared_although_the_program_aliases_it() {
    let device = device(0);
    let (add, y) = (compile(device, ADD).unwrap(), four(device, 1.0));
    let [twice, _] = add.run(&device, (&y, &y)).unwrap().unpack().unwrap();
    let [sum, negated] = add.run(&device, (&y, four(device, 4.0))).unwrap().unpack().unwrap();
    assert_ne!(sum.address().unwrap(), y.address().unwrap());
    assert_eq!([&y, &twice, &sum, &negated].map(values), [[1.0; 4], [2.0; 4], [5.0; 4], [-4.0; 4]]);
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_donor_is_aliased_where_the_compiler_chooses() {
    let device = device(0);
    let module = ADD.replace("tf.aliasing_output = 0 : i32", "jax.buffer_donor = true");
    let (add, y, x) = (compile(device, &module).unwrap(), four(device, 1.0), four(device, 2.0));
    let address = y.address().unwrap();
    let results = add.run(&device, (y, &x)).unwrap().into_leaves();
    assert_eq!(values(&results[0]), [3.0; 4]);
    let reused = results.iter().position(|result| result.address().unwrap() == address);
    assert_eq!(reused, add.signature().output_of(0));
}

/// Checks a refusal, and gives back its one donated buffer, which must be intact.
#[track_caller]
pub fn recover(
    result: Result<Tree<Buffer>, Refused<Vec<Buffer>>>,
    kind: ErrorKind,
    cause: &str,
) -> Buffer {
    let Refused { error, value, .. } = result.unwrap_err();
    assert_fails(Err::<(), _>(error), kind, cause);
    let [buffer] = value.try_into().unwrap();
    assert_eq!(values(&buffer), [1.0; 4]);
    buffer
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_refused_run_hands_the_donated_buffer_back() {
    use ErrorKind::{InvalidArgument, Unsupported, WrongDevice};

    let (here, there) = (device(0), device(1));
    let (add, x) = (compile(here, ADD).unwrap(), four(here, 2.0));
    let (square, ints) = (here.upload(&[0f32; 4], [2, 2]), here.upload(&[0i32; 4], [4]));
    let y = four(here, 1.0);
    let y = recover(add.run(&here, (y,)), InvalidArgument, "expected: (f32[4], f32[4])");
    let y = recover(add.run(&here, (y, &square.unwrap())), InvalidArgument, "is f32[2, 2], not");
    let y = recover(add.run(&here, (y, &ints.unwrap())), InvalidArgument, "is i32[4], not");
    let y = recover(add.run(&here, (y, 2f32)), InvalidArgument, "is not f32[4]");
    let y = recover(add.run(&here, (y, &four(there, 2.0))), WrongDevice, "a buffer of cpu:1");
    let foreign = compile(there, ADD).unwrap();
    let y = recover(foreign.run(&here, (y, &x)), WrongDevice, "a program of cpu:1");
    let mut profile = Profile::default();
    let profiled = RunOptions::new(&here).profile(&mut profile);
    let y = recover(add.run(profiled, (y, &x)), Unsupported, "profiling");
    assert_eq!(values(&add.run(&here, (y, &x)).unwrap().into_leaves()[0]), [3.0; 4]);
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn an_array_in_another_order_is_downloaded_in_c_order_and_never_misread() {
    let identity = |from: &str, to: &str| {
        let module = format!(
            r#"func.func @main(%x: tensor<2x3xf32> {{mhlo.layout_mode = "{from}"}})
                    -> (tensor<2x3xf32> {{mhlo.layout_mode = "{to}"}}) {{
                return %x : tensor<2x3xf32>
            }}"#
        );
        compile(device(0), &module).unwrap()
    };
    let (device, numbers) = (device(0), [0f32, 1.0, 2.0, 3.0, 4.0, 5.0]);
    let (to_columns, to_rows) = (identity("{1,0}", "{0,1}"), identity("{0,1}", "{1,0}"));
    let rows = device.upload(&numbers, [2, 3]).unwrap();
    let [columns] = to_columns.run(&device, (&rows,)).unwrap().unpack().unwrap();
    assert_eq!(values(&columns), numbers);
    assert_eq!(values(&to_rows.run(&device, (&columns,)).unwrap().into_leaves()[0]), numbers);
    let misread = to_rows.run(&device, (&rows,)).map_err(Into::into);
    assert_fails(misread, ErrorKind::InvalidArgument, "the program takes [0, 1]");
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_run_returns_early_and_outlives_its_program_and_arguments() {
    const SQUARE: &str = "
        func.func @main(%x: tensor<2048x2048xf32>) -> tensor<2048x2048xf32> {
            %y = stablehlo.dot %x, %x
                : (tensor<2048x2048xf32>, tensor<2048x2048xf32>) -> tensor<2048x2048xf32>
            return %y : tensor<2048x2048xf32>
        }";
    let device = device(1);
    let square = compile(device, SQUARE).unwrap();
    let x = device.upload(&vec![1f32; 2048 * 2048], [2048, 2048]).unwrap();
    let [y] = square.run(&device, (&x,)).unwrap().unpack().unwrap();
    let [z] = square.run(&device, (y,)).unwrap().unpack().unwrap();
    assert!(!z.is_ready().unwrap());
    drop((square, x));
    z.wait().unwrap();
    assert!(z.is_ready().unwrap());
    assert!(values(&z).iter().all(|&value| value == 2048f32.powi(3)));
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn several_threads_run_one_program() {
    let device = device(0);
    let (add, x) = (&compile(device, ADD).unwrap(), &four(device, 1.0));
    std::thread::scope(|scope| {
        for start in [0.0, 1000.0, 2000.0, 3000.0] {
            scope.spawn(move || {
                let mut y = four(device, start);
                for _ in 0..200 {
                    [y, _] = add.run(&device, (y, x)).unwrap().unpack().unwrap();
                }
                assert_eq!(values(&y), [start + 200.0; 4]);
            });
        }
    });
}
