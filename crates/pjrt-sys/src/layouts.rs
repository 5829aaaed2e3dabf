//! Layouts that cross to a plug-in. A header that moves one fails the build.
#![cfg(target_pointer_width = "64")]

use std::mem::offset_of;

use static_assertions::{assert_eq_size, const_assert_eq};

use super::*;

assert_eq_size!(PJRT_Error_Code, PJRT_Buffer_Type, PJRT_HostBufferSemantics, u32);

const_assert_eq!(size_of::<PJRT_Api_Version>(), 24);
const_assert_eq!(size_of::<PJRT_NamedValue>(), 56);
const_assert_eq!(PJRT_Error_Destroy_Args::OFFSET, 40);
const_assert_eq!(offset_of!(PJRT_ExecuteOptions, non_donatable_input_indices), 56);
const_assert_eq!(offset_of!(PJRT_LoadedExecutable_Execute_Args, output_lists), 56);
const_assert_eq!(offset_of!(PJRT_Client_BufferFromHostBuffer_Args, buffer), 112);

// The size that a struct declares ends at its last field, and leaves the padding out.
const_assert_eq!(size_of::<PJRT_Event_IsReady_Args>(), 32);
const_assert_eq!(PJRT_Event_IsReady_Args::STRUCT_SIZE, 25);
