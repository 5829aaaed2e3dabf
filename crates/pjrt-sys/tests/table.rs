//! Tables of other versions and lengths than the header's.
#![cfg(all(target_pointer_width = "64", target_endian = "little"))]
#![allow(clippy::unwrap_used)]

use pjrt_sys::{
    Api, PJRT_Error, PJRT_Event_Destroy_Args, PJRT_Event_IsReady_Args, Routine, TableError, Version,
};

const END: usize = PJRT_Event_IsReady_Args::OFFSET + 8;

unsafe extern "C" fn is_ready(args: *mut PJRT_Event_IsReady_Args) -> *mut PJRT_Error {
    // SAFETY: `Api::call` passes a reference.
    unsafe { (*args).is_ready = (*args).struct_size == 25 };
    std::ptr::null_mut()
}

/// A table that has `is_ready` alone, and claims to be `len` bytes long.
fn table(len: usize, major: usize, minor: usize) -> Result<Api, TableError> {
    let words = vec![0; END / 8].leak();
    words[..5].copy_from_slice(&[len, 0, 24, 0, major | minor << 32]);
    words[END / 8 - 1] = is_ready as *const () as usize;
    // SAFETY: it is leaked, no shorter than it claims, and its one slot has the right type.
    unsafe { Api::new(words.as_ptr().cast()) }
}

#[test]
fn an_older_or_newer_minor_version_is_called_with_the_size_of_the_arguments() {
    for minor in [1, 9999] {
        let (api, mut args) = (table(END, 0, minor).unwrap(), PJRT_Event_IsReady_Args::default());
        // SAFETY: this routine reads no pointer.
        assert!(unsafe { api.call(&mut args) }.unwrap().is_null());
        assert!(args.is_ready);
        assert_eq!(api.version(), Version { major: 0, minor: minor as i32 });
    }
}

#[test]
fn a_slot_that_is_null_or_past_the_end_is_a_missing_routine() {
    let null = table(END, 0, 7).unwrap().routine::<PJRT_Event_Destroy_Args>().unwrap_err();
    assert_eq!(null.to_string(), "the plug-in, with PJRT API 0.7, lacks PJRT_Event_Destroy");
    let past = table(END - 1, 0, 7).unwrap().routine::<PJRT_Event_IsReady_Args>().unwrap_err();
    assert_eq!(past.name, "PJRT_Event_IsReady");
}

#[test]
fn another_major_version_or_none_is_refused() {
    assert_eq!(table(END, 1, 2).unwrap_err(), TableError::Major(Version { major: 1, minor: 2 }));
    assert_eq!(table(32, 0, 81).unwrap_err(), TableError::Absent);
    // SAFETY: null is allowed.
    assert_eq!(unsafe { Api::new(std::ptr::null()) }.unwrap_err(), TableError::Absent);
}
