//! The numbers that PJRT and XLA give to element types.

use gpu_core::{Error, Result};
use gpu_exec::ElementType;
use pjrt_sys::PJRT_Buffer_Type as Type;

/// Each element type, with its number in the C API and its `PrimitiveType` in XLA's protocol
/// buffers.
const TYPES: [(ElementType, Type, i32); 13] = [
    (ElementType::Bool, Type::PJRT_Buffer_Type_PRED, 1),
    (ElementType::I8, Type::PJRT_Buffer_Type_S8, 2),
    (ElementType::I16, Type::PJRT_Buffer_Type_S16, 3),
    (ElementType::I32, Type::PJRT_Buffer_Type_S32, 4),
    (ElementType::I64, Type::PJRT_Buffer_Type_S64, 5),
    (ElementType::U8, Type::PJRT_Buffer_Type_U8, 6),
    (ElementType::U16, Type::PJRT_Buffer_Type_U16, 7),
    (ElementType::U32, Type::PJRT_Buffer_Type_U32, 8),
    (ElementType::U64, Type::PJRT_Buffer_Type_U64, 9),
    (ElementType::F16, Type::PJRT_Buffer_Type_F16, 10),
    (ElementType::F32, Type::PJRT_Buffer_Type_F32, 11),
    (ElementType::F64, Type::PJRT_Buffer_Type_F64, 12),
    (ElementType::Bf16, Type::PJRT_Buffer_Type_BF16, 16),
];

/// The `PrimitiveType` of a tuple.
pub(crate) const TUPLE: i32 = 13;

pub(crate) fn to_pjrt(element: ElementType) -> Result<Type> {
    let row = TYPES.iter().find(|row| row.0 == element);
    row.map(|row| row.1).ok_or_else(|| Error::unsupported(format!("an array of {element}")))
}

/// The element type, or for an unsupported one a description to put in the error.
pub(crate) fn from_xla(number: i32) -> Result<ElementType, String> {
    TYPES.iter().find(|row| row.2 == number).map(|row| row.0).ok_or_else(|| match number {
        TUPLE => "a tuple".into(),
        15 | 18 => "complex".into(),
        17 => "a token".into(),
        19..=33 | 35 | 36 => "of 8-bit floats or a narrower type".into(),
        _ => format!("of XLA's type {number}"),
    })
}
