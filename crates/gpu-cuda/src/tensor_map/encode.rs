//! Has the driver turn a layout into the hardware's descriptor.

use std::ptr::without_provenance_mut;

use cuda_driver_sys::driver::{
    self as sys, CUtensorMap, CUtensorMapDataType as Type, CUtensorMapFloatOOBfill as Fill,
    CUtensorMapInterleave, CUtensorMapL2promotion as L2, CUtensorMapSwizzle as Span,
};
use gpu_core::{Error, ErrorKind, Pod, Result, Slice, bytemuck};

use super::{Element, L2Promotion, Swizzle, TensorLayout};
use crate::CudaDevice;

pub(super) type Descriptor = [u8; size_of::<CUtensorMap>()];

pub(super) fn describe<T: Pod>(memory: Slice<'_, T>, layout: &TensorLayout) -> Result<Descriptor> {
    let (address, len) = (memory.address().0, memory.len() * size_of::<T>());
    memory.device().with_backend(|gpu| encode(gpu, address, len, layout))
}

fn encode(gpu: &CudaDevice, address: u64, len: usize, layout: &TensorLayout) -> Result<Descriptor> {
    gpu.require_sm_90("a tensor map")?;
    let encode = gpu.driver().optional("a tensor map", sys::Driver::cuTensorMapEncodeTiled)?;
    let strides = layout.check(address, len).map_err(|reason| {
        Error::new(ErrorKind::InvalidArgument, format!("cannot make a tensor map: {reason}"))
    })?;
    let shape: Vec<u64> = layout.shape.iter().map(|&len| len as u64).collect();
    let swizzle = match layout.swizzle {
        None => Span::CU_TENSOR_MAP_SWIZZLE_NONE,
        Some(Swizzle::Bytes32) => Span::CU_TENSOR_MAP_SWIZZLE_32B,
        Some(Swizzle::Bytes64) => Span::CU_TENSOR_MAP_SWIZZLE_64B,
        Some(Swizzle::Bytes128) => Span::CU_TENSOR_MAP_SWIZZLE_128B,
    };
    let promotion = match layout.promotion {
        None => L2::CU_TENSOR_MAP_L2_PROMOTION_NONE,
        Some(L2Promotion::Bytes64) => L2::CU_TENSOR_MAP_L2_PROMOTION_L2_64B,
        Some(L2Promotion::Bytes128) => L2::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        Some(L2Promotion::Bytes256) => L2::CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
    };
    let fill = match layout.nan_fill {
        false => Fill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        true => Fill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA,
    };

    let mut map = CUtensorMap::default();
    // SAFETY: `check` saw that each list has an entry for every axis. The driver writes one map,
    // and does not read through the address.
    gpu.context.call("make a tensor map", |_| unsafe {
        encode(
            &mut map,
            data_type(layout.element),
            shape.len() as u32,
            without_provenance_mut(address as usize),
            shape.as_ptr(),
            strides[1..].as_ptr(),
            layout.tile.as_ptr(),
            layout.steps.as_ptr(),
            CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
            swizzle,
            promotion,
            fill,
        )
    })?;
    Ok(bytemuck::cast(map.opaque))
}

fn data_type(element: Element) -> Type {
    match element {
        Element::U8 => Type::CU_TENSOR_MAP_DATA_TYPE_UINT8,
        Element::U16 => Type::CU_TENSOR_MAP_DATA_TYPE_UINT16,
        Element::U32 => Type::CU_TENSOR_MAP_DATA_TYPE_UINT32,
        Element::I32 => Type::CU_TENSOR_MAP_DATA_TYPE_INT32,
        Element::U64 => Type::CU_TENSOR_MAP_DATA_TYPE_UINT64,
        Element::I64 => Type::CU_TENSOR_MAP_DATA_TYPE_INT64,
        Element::F16 => Type::CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        Element::Bf16 => Type::CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
        Element::F32 => Type::CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
        Element::Tf32 => Type::CU_TENSOR_MAP_DATA_TYPE_TFLOAT32,
        Element::F64 => Type::CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
    }
}
