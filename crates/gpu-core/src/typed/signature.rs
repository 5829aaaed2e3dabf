//! Kernels that are compiled at run time, with a signature that is stated and checked once.

use std::any::{TypeId, type_name};
use std::fmt;
use std::marker::PhantomData;

use bytemuck::{NoUninit, Pod};

use super::{CType, ConstPtr, ConstVoidPtr, Enqueue, LaunchConfig, MutPtr, MutVoidPtr, Scalar};
use crate::{ArgList, ByValue, DevicePtr, Error, ErrorKind, Kernel, Module, Result};

/// What `*const Void` and `*mut Void` point to in a [`Signature`]. They take any element.
///
/// ```
/// use gpu_core::typed::Void;
///
/// # let device = gpu_host::new_device()?;
/// device.compile("__global__ void k(void*) {}")?.typed::<(*mut Void,)>("k")?;
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Debug)]
pub enum Void {}

/// A kernel's parameters, as a tuple of up to 24 Rust types. [`TypedKernel`] has an example.
///
/// | C++ | Rust |
/// |---|---|
/// | A number, `bool` or an enumeration | That number's type |
/// | `const T*`, `T*` | `*const T`, `*mut T` |
/// | `const void*`, `void*` | `*const Void`, `*mut Void` |
/// | A struct or a vector type | [`ByValue<T>`], where `T` has its layout |
#[diagnostic::on_unimplemented(
    note = "a signature is a tuple such as `(*mut f32, *const f32, u32)`"
)]
pub trait Signature: sealed::Signature {}

/// A tuple of arguments that suit the signature `S`. [`TypedKernel`] has an example.
#[diagnostic::on_unimplemented(message = "the arguments `{Self}` do not suit the signature `{S}`")]
pub trait Arguments<'a, S>: sealed::Arguments<'a, S> {}

mod sealed {
    use super::*;

    /// A parameter as the user states it.
    #[derive(Debug)]
    pub struct Stated {
        pub(super) of: CType,
        /// The size of the value, or of what it points to.
        pub(super) size: usize,
    }

    pub trait Param {
        fn stated() -> Stated;
    }

    pub trait Signature {
        fn stated() -> Vec<Stated>;
    }

    pub trait Argument<'a, P> {
        fn push_as(self, list: &mut ArgList<'a>);
    }

    pub trait Arguments<'a, S> {
        fn push_all(self, list: &mut ArgList<'a>);
    }
}

use sealed::{Argument, Param, Stated};

fn pointer(to: CType, is_const: bool) -> CType {
    CType::Pointer { to: Box::new(to), is_const }
}

macro_rules! scalars {
    ($($(#[$meta:meta])* $scalar:ty: $of:expr,)*) => {
        fn element<T: 'static>() -> CType {
            $($(#[$meta])* if TypeId::of::<T>() == TypeId::of::<$scalar>() {
                return $of;
            })*
            match TypeId::of::<T>() == TypeId::of::<DevicePtr>() {
                true => pointer(CType::Void, false),
                false => CType::Named(type_name::<T>().into()),
            }
        }

        $(
            $(#[$meta])*
            impl Param for $scalar {
                fn stated() -> Stated {
                    Stated { of: $of, size: size_of::<Self>() }
                }
            }

            $(#[$meta])*
            impl<'a, A: Scalar<$scalar>> Argument<'a, $scalar> for A {
                #[inline(always)]
                fn push_as(self, list: &mut ArgList<'a>) {
                    list.push(self);
                }
            }
        )*
    };
}

scalars! {
    bool: CType::Bool,
    i8: CType::Signed(1), i16: CType::Signed(2), i32: CType::Signed(4), i64: CType::Signed(8),
    u8: CType::Unsigned(1), u16: CType::Unsigned(2), u32: CType::Unsigned(4), u64: CType::Unsigned(8),
    isize: CType::Signed(size_of::<isize>()), usize: CType::Unsigned(size_of::<usize>()),
    f32: CType::Float(4), f64: CType::Float(8),
    #[cfg(feature = "half")] half::f16: CType::Float(2),
    #[cfg(feature = "half")] half::bf16: CType::BFloat16,
}

macro_rules! pointers {
    ($([$($element:ident)?] $param:ty: $takes:path, $is_const:literal, $to:expr, $size:expr;)*) => {$(
        impl<$($element: Pod)?> Param for $param {
            fn stated() -> Stated {
                Stated { of: pointer($to, $is_const), size: $size }
            }
        }

        impl<'a, A: $takes, $($element: Pod)?> Argument<'a, $param> for A {
            #[inline(always)]
            fn push_as(self, list: &mut ArgList<'a>) {
                list.push(self.pointer());
            }
        }
    )*};
}

pointers! {
    [T] *const T: ConstPtr<'a, T>, true, element::<T>(), size_of::<T>();
    [T] *mut T: MutPtr<'a, T>, false, element::<T>(), size_of::<T>();
    [] *const Void: ConstVoidPtr<'a>, true, CType::Void, 0;
    [] *mut Void: MutVoidPtr<'a>, false, CType::Void, 0;
}

impl<T: NoUninit> Param for ByValue<T> {
    fn stated() -> Stated {
        Stated { of: element::<T>(), size: size_of::<T>() }
    }
}

impl<'a, T: NoUninit> Argument<'a, ByValue<T>> for ByValue<T> {
    #[inline(always)]
    fn push_as(self, list: &mut ArgList<'a>) {
        list.push(self);
    }
}

macro_rules! tuples {
    (@one $($param:ident $arg:ident)*) => {
        impl<$($param: Param),*> Signature for ($($param,)*) {}

        impl<$($param: Param),*> sealed::Signature for ($($param,)*) {
            fn stated() -> Vec<Stated> {
                vec![$($param::stated()),*]
            }
        }

        impl<'a, $($param, $arg: Argument<'a, $param>),*> Arguments<'a, ($($param,)*)> for ($($arg,)*) {}

        impl<'a, $($param, $arg: Argument<'a, $param>),*> sealed::Arguments<'a, ($($param,)*)> for ($($arg,)*) {
            #[inline(always)]
            #[allow(non_snake_case, unused_variables)]
            fn push_all(self, list: &mut ArgList<'a>) {
                let ($($arg,)*) = self;
                $($arg.push_as(list);)*
            }
        }
    };
    () => { tuples!(@one); };
    ($param:ident $arg:ident $($rest:ident)*) => {
        tuples!(@one $param $arg $($rest)*);
        tuples!($($rest)*);
    };
}

tuples!(P0 A0 P1 A1 P2 A2 P3 A3 P4 A4 P5 A5 P6 A6 P7 A7 P8 A8 P9 A9 P10 A10 P11 A11 P12 A12 P13 A13
    P14 A14 P15 A15 P16 A16 P17 A17 P18 A18 P19 A19 P20 A20 P21 A21 P22 A22 P23 A23);

/// A kernel whose [`Signature`] has been checked, so that a wrong argument does not compile.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// let module = device.compile("__global__ void set(float* y, float a) { y[threadIdx.x] = a; }")?;
/// let set = module.typed::<(*mut f32, f32)>("set")?;
/// assert!(module.typed::<(*mut f64, f32)>("set").is_err());
///
/// let stream = device.stream()?;
/// let mut y = stream.alloc(2)?;
/// // SAFETY: each of the two threads writes its own element.
/// unsafe { set.launch(&stream, gpu_core::Grid::new(1, 2), (&mut y, 3.0)) }?;
/// assert_eq!(stream.download(&y)?, [3.0; 2]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub struct TypedKernel<S>(Kernel, PhantomData<fn() -> S>);

impl<S> TypedKernel<S> {
    /// Enqueues it on a stream, or records it.
    ///
    /// # Errors
    /// Those of [`Stream::launch_with`](crate::Stream::launch_with) for a wrong grid or device.
    ///
    /// # Safety
    /// The types are checked, and what remains is bounds and races: the kernel stays within the
    /// memory that it is given, writes nothing through a `const` pointer, and has no data race. In
    /// a capture or a recorder that must hold at every run.
    #[inline]
    pub unsafe fn launch<'a>(
        &self,
        mut on: impl Enqueue,
        config: impl LaunchConfig,
        args: impl Arguments<'a, S>,
    ) -> Result<()> {
        let mut list = ArgList::new();
        args.push_all(&mut list);
        // SAFETY: the arguments have the kernel's types, and the caller vouches for the rest.
        unsafe { on.launch_on(&self.0, config, &list) }
    }

    /// The kernel itself.
    pub fn kernel(&self) -> &Kernel {
        &self.0
    }
}

impl<S> Clone for TypedKernel<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<S> fmt::Debug for TypedKernel<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TypedKernel").field(&self.0).finish()
    }
}

impl Module {
    /// Finds a kernel, and checks that its parameters are those of `S`. Of a struct, only the size
    /// is checked, and that only where the module has its source.
    ///
    /// # Errors
    /// Those of [`param_types`](Self::param_types), and [`InvalidLaunch`](ErrorKind::InvalidLaunch)
    /// with the kernel's real signature if it differs.
    pub fn typed<S: Signature>(&self, kernel: &str) -> Result<TypedKernel<S>> {
        let (real, stated) = (self.param_types(kernel)?, S::stated());
        let mut agrees = real.len() == stated.len();
        for (real, Stated { of, size }) in real.iter().zip(&stated) {
            agrees &= match (real, of) {
                // A kernel that only reads can be given what it might write.
                (
                    CType::Pointer { to: real, is_const },
                    CType::Pointer { to, is_const: is_read },
                ) => (*is_const || !is_read) && self.is_same(real, to, *size)?,
                (CType::Pointer { .. }, _) => false,
                _ => self.is_same(real, of, *size)?,
            };
        }
        if agrees {
            return Ok(TypedKernel(self.kernel(kernel)?, PhantomData));
        }
        let real = real.iter().map(CType::to_string).collect::<Vec<_>>().join(", ");
        let stated = stated.iter().map(|it| it.of.to_string()).collect::<Vec<_>>().join(", ");
        let message = format!(
            "kernel `{kernel}` has another signature\n  it takes: ({real})\n  stated: ({stated})"
        );
        Err(Error::new(ErrorKind::InvalidLaunch, message))
    }

    fn is_same(&self, real: &CType, stated: &CType, size: usize) -> Result<bool> {
        Ok(match (real, stated) {
            (CType::Named(name), _) => {
                match self.probe(|probe| probe.layouts(&[name])).transpose()?.as_deref() {
                    Some([layout]) if layout.stored_as == *real => {
                        layout.size == size && (size == 1 || matches!(stated, CType::Named(_)))
                    }
                    Some([layout]) => layout.stored_as == *stated,
                    _ => !matches!(stated, CType::Float(_) | CType::Pointer { .. }),
                }
            }
            // No buffer holds `bool`s, and a table's entries are all `DevicePtr`s.
            (CType::Void, _)
            | (CType::Bool, CType::Unsigned(1))
            | (CType::Pointer { .. }, CType::Pointer { .. }) => true,
            _ => real == stated,
        })
    }
}
