//! The options that a plug-in's client is started with.

use pjrt_sys::{PJRT_NamedValue, PJRT_NamedValue_Type as Type};

/// The value of a plug-in's option. Each plug-in has its own names, and a type for each.
///
/// ```
/// use gpu_pjrt::Setting;
///
/// // The options to pass to `Plugin::load`.
/// let options = [("preallocate", Setting::Bool(false)), ("memory_fraction", Setting::Float(0.5))];
/// assert_ne!(options[0].1, Setting::Integer(0));
/// ```
#[doc(alias = "PJRT_NamedValue")]
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Setting {
    /// Such as `preallocate` of XLA's GPU plug-in.
    Bool(bool),
    /// Such as `cpu_device_count` of XLA's CPU plug-in.
    Integer(i64),
    /// Such as `memory_fraction` of XLA's GPU plug-in.
    Float(f32),
    /// Such as `allocator` of XLA's GPU plug-in.
    Text(String),
    /// Such as `visible_devices` of XLA's GPU plug-in.
    Integers(Vec<i64>),
}

impl Setting {
    /// The C form, which points into `self` and `name`.
    pub(crate) fn named(&self, name: &str) -> PJRT_NamedValue {
        let mut named = PJRT_NamedValue {
            struct_size: PJRT_NamedValue::STRUCT_SIZE,
            name: name.as_ptr().cast(),
            name_size: name.len(),
            ..Default::default()
        };
        let slot = &mut named.__bindgen_anon_1;
        (named.type_, named.value_size) = match self {
            Self::Bool(value) => {
                slot.bool_value = *value;
                (Type::PJRT_NamedValue_kBool, 1)
            }
            Self::Integer(value) => {
                slot.int64_value = *value;
                (Type::PJRT_NamedValue_kInt64, 1)
            }
            Self::Float(value) => {
                slot.float_value = *value;
                (Type::PJRT_NamedValue_kFloat, 1)
            }
            Self::Text(text) => {
                slot.string_value = text.as_ptr().cast();
                (Type::PJRT_NamedValue_kString, text.len())
            }
            Self::Integers(values) => {
                slot.int64_array_value = values.as_ptr();
                (Type::PJRT_NamedValue_kInt64List, values.len())
            }
        };
        named
    }
}
