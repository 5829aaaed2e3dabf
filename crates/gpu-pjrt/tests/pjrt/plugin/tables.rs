//! The real plug-in behind an altered copy of its table, as an older or a failing one would be.

use gpu_core::ErrorKind;
use gpu_dylib::Library;
use gpu_pjrt::{Device, Executable, Plugin};
use pjrt_sys::{
    Api, ENTRY, GetPjrtApi, PJRT_Buffer_UnsafePointer_Args, PJRT_Error,
    PJRT_Executable_Serialize_Args, PJRT_LoadedExecutable_Execute_Args, Routine,
};

use super::runs::recover;
use super::{ADD, compile, device, four, path, values};
use crate::assert_fails;

fn real_table() -> *const usize {
    // This keeps the library loaded.
    device(0);
    // SAFETY: the file is XLA's CPU plug-in, and this is the type of its entry.
    unsafe {
        let entry = Library::open(path().as_ref()).unwrap().address(ENTRY);
        std::mem::transmute::<*const std::ffi::c_void, GetPjrtApi>(entry)().cast()
    }
}

fn altered(alter: impl FnOnce(&mut [usize])) -> Device {
    let real = real_table();
    // SAFETY: the table starts with its size. The copy is leaked, and each test leaves it valid.
    unsafe {
        let words = std::slice::from_raw_parts(real, *real / 8).to_vec().leak();
        alter(words);
        Plugin::from_table(words.as_ptr().cast(), &[]).unwrap().device(0).unwrap()
    }
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn an_older_plugin_runs_and_what_it_lacks_is_unsupported() {
    let old = altered(|words| {
        words[0] = PJRT_Buffer_UnsafePointer_Args::OFFSET;
        words[4] = 40 << 32;
        words[PJRT_Executable_Serialize_Args::OFFSET / 8] = 0;
    });
    let add = compile(old, ADD).unwrap();
    let [sum, _] = add.run(&old, (four(old, 1.0), four(old, 2.0))).unwrap().unpack().unwrap();
    assert_eq!(values(&sum), [3.0; 4]);
    assert_fails(sum.address(), ErrorKind::Unsupported, "0.40, lacks PJRT_Buffer_UnsafePointer");
    assert_fails(add.serialize(), ErrorKind::Unsupported, "lacks PJRT_Executable_Serialize");

    let newer = compile(device(0), ADD).unwrap();
    assert_ne!(newer.fingerprint(), add.fingerprint());
    // SAFETY: the bytes come from the same library in this process.
    let reloaded = unsafe { old.deserialize(&newer.serialize().unwrap()) };
    assert_fails(reloaded, ErrorKind::InvalidImage, "API 0.81, not for");
    let mixed = add.run(&old, (four(device(0), 1.0), &sum));
    recover(mixed, ErrorKind::WrongDevice, "of another plug-in");
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_launch_that_the_plugin_refuses_gives_its_message_and_the_donated_buffer() {
    unsafe extern "C" fn execute(args: *mut PJRT_LoadedExecutable_Execute_Args) -> *mut PJRT_Error {
        // SAFETY: the arguments are a real run's, and a shorter list is still a valid one.
        unsafe {
            (*args).num_args -= 1;
            Api::new(real_table().cast()).unwrap().call(&mut *args).unwrap()
        }
    }
    let slot = PJRT_LoadedExecutable_Execute_Args::OFFSET / 8;
    let device = altered(|words| words[slot] = execute as *const () as usize);
    let (add, x) = (compile(device, ADD).unwrap(), four(device, 2.0));
    let refused = add.run(&device, (four(device, 1.0), &x));
    recover(refused, ErrorKind::InvalidArgument, "compiled program expected 2");
}
