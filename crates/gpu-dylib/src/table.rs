//! The [`routines!`] macro, which declares a table of function pointers, and the code that its
//! expansion calls.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::path::Path;
use std::sync::OnceLock;

use crate::{Library, LoadError, MissingRoutine};

/// Turns a routine list into a table of function pointers.
///
/// Each routine is named once, by its exact exported symbol. Its type is the alias of the same name
/// in the module after `from`, which bindgen writes, so no symbol can get another's prototype.
///
/// - A **required** routine is a field. Loading reports all that are missing.
/// - An **optional** routine is a method, which looks it up on first use.
/// - `linked if <cfg predicate>;` adds `linked()`, for a library that was linked at build time.
///
/// A pointer taken from a table may be called only while the table lives. The
/// [crate's example](crate) shows the syntax.
#[macro_export]
macro_rules! routines {
    (
        $(#[$meta:meta])*
        $vis:vis struct $table:ident from $prototypes:ident;
        required { $($required:ident,)* }
        optional { $($optional:ident,)* }
        $(linked if $linked:meta;)?
    ) => {
        $(#[$meta])*
        #[allow(non_snake_case)]
        $vis struct $table {
            $(
                #[doc = concat!("The required routine `", stringify!($required), "`.")]
                pub $required: $prototypes::$required,
            )*
            $($optional: $crate::__private::Lazy<$prototypes::$optional>,)*
            symbols: $crate::__private::Symbols,
        }

        #[allow(non_snake_case, dead_code)]
        impl $table {
            /// The symbols that a library must export.
            pub const REQUIRED: &[&str] = &[$(stringify!($required)),*];
            /// The symbols that a library may export.
            pub const OPTIONAL: &[&str] = &[$(stringify!($optional)),*];

            /// Loads the required routines. The table owns the library, and unloads it on drop.
            ///
            /// # Errors
            /// `LoadError::Missing` lists every required symbol that the library lacks.
            ///
            /// # Safety
            /// Each listed symbol that the library exports is a function with its prototype.
            pub unsafe fn from_library(library: $crate::Library) -> Result<Self, $crate::LoadError> {
                // SAFETY: the caller guarantees that each symbol has the prototype listed for it.
                unsafe { Self::load($crate::__private::Symbols::Library(library)) }
            }

            /// Loads the required routines through a closure that returns a symbol's address, or
            /// null.
            ///
            /// # Errors
            /// `LoadError::Missing` lists every required symbol for which it returns null.
            ///
            /// # Safety
            /// Each address is that of a function with the symbol's prototype, and stays so while
            /// the closure lives.
            pub unsafe fn from_lookup(
                lookup: impl Fn(&::std::ffi::CStr) -> *const ::std::ffi::c_void
                    + Send
                    + Sync
                    + 'static,
            ) -> Result<Self, $crate::LoadError> {
                // SAFETY: the caller guarantees that each symbol has the prototype listed for it.
                unsafe { Self::load($crate::__private::Symbols::Lookup(Box::new(lookup))) }
            }

            unsafe fn load(symbols: $crate::__private::Symbols) -> Result<Self, $crate::LoadError> {
                let [$($required),*] = symbols.all([$($crate::__symbol!($required)),*])?;
                Ok(Self {
                    // SAFETY: `all` returns no null address, and the caller guarantees the
                    // prototype.
                    $($required: unsafe {
                        ::std::mem::transmute::<*const ::std::ffi::c_void, $prototypes::$required>(
                            $required,
                        )
                    },)*
                    $($optional: $crate::__private::Lazy::default(),)*
                    symbols,
                })
            }

            /// The file that the table was loaded from, if it owns one.
            pub fn path(&self) -> Option<&::std::path::Path> {
                self.symbols.path()
            }

            $(
                #[doc = concat!("The optional routine `", stringify!($optional), "`.")]
                #[inline]
                pub fn $optional(&self) -> Result<$prototypes::$optional, $crate::MissingRoutine> {
                    let symbol = $crate::__symbol!($optional);
                    // SAFETY: the table's constructor requires this symbol to have this prototype.
                    unsafe { self.$optional.get(&self.symbols, symbol) }
                }
            )*
        }

        impl ::std::fmt::Debug for $table {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.debug_struct(stringify!($table)).field("path", &self.path()).finish_non_exhaustive()
            }
        }

        $crate::__linked!([$($linked)?] $table $($required)*);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __symbol {
    ($name:ident) => {
        const { $crate::__private::symbol(concat!(stringify!($name), "\0")) }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __linked {
    ([] $($rest:tt)*) => {};
    ([$predicate:meta] $table:ident $($required:ident)*) => {
        #[cfg($predicate)]
        impl $table {
            /// Makes a table of the library that was linked at build time.
            ///
            /// Only the required routines are linked, so an older library still links and starts.
            /// Optional ones are looked up among the symbols that the running program can see.
            ///
            /// # Safety
            /// Each listed symbol in the program is a function with its prototype.
            // An inline function is compiled only where it is called, so enabling the feature does
            // not by itself make the library necessary to link.
            #[inline]
            pub unsafe fn linked() -> Result<Self, $crate::LoadError> {
                // Only the addresses are taken, so these declarations need no parameters.
                #[allow(clashing_extern_declarations)]
                unsafe extern "C" {
                    $(fn $required();)*
                }
                let symbols = $crate::__private::Symbols::linked(vec![
                    $(($crate::__symbol!($required), $required as unsafe extern "C" fn())),*
                ]);
                // SAFETY: the caller guarantees that each symbol has the prototype listed for it.
                unsafe { Self::load(symbols) }
            }
        }
    };
}

/// Copies a C string that a routine returned, or returns `None` for a null pointer.
///
/// # Safety
/// `string` is null, or points to a NUL-terminated string.
///
/// ```
/// // SAFETY: a C string literal ends in NUL.
/// assert_eq!(unsafe { gpu_dylib::text(c"12.9".as_ptr()) }.as_deref(), Some("12.9"));
/// ```
pub unsafe fn text(string: *const c_char) -> Option<String> {
    // SAFETY: the pointer is not null, so the caller guarantees that its string ends in NUL.
    (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned())
}

/// Converts a NUL-terminated identifier to a C string at compile time.
pub const fn symbol(name: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(symbol) => symbol,
        Err(_) => c"",
    }
}

type Lookup = dyn Fn(&CStr) -> *const c_void + Send + Sync;

/// Where a table's addresses come from.
#[allow(missing_debug_implementations)]
pub enum Symbols {
    /// A library that the table owns.
    Library(Library),
    /// The caller's closure.
    Lookup(Box<Lookup>),
}

impl Symbols {
    /// Looks among `routines` first, and then among the symbols that the running program can see.
    pub fn linked(routines: Vec<(&'static CStr, unsafe extern "C" fn())>) -> Self {
        let program = Library::program();
        Self::Lookup(Box::new(move |symbol| {
            match (routines.iter().find(|(name, _)| *name == symbol), &program) {
                (Some((_, routine)), _) => *routine as *const c_void,
                (None, Some(program)) => program.address(symbol),
                (None, None) => std::ptr::null(),
            }
        }))
    }

    /// The library's file.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Library(library) => Some(library.path()),
            Self::Lookup(_) => None,
        }
    }

    /// The address of every symbol, none null, or else the names of all that are missing.
    pub fn all<const N: usize>(
        &self,
        symbols: [&'static CStr; N],
    ) -> Result<[*const c_void; N], LoadError> {
        let addresses = symbols.map(|symbol| self.address(symbol));
        let missing = symbols.into_iter().zip(addresses).filter(|(_, address)| address.is_null());
        let missing: Vec<_> = missing.map(|(symbol, _)| name(symbol)).collect();
        if missing.is_empty() { Ok(addresses) } else { Err(LoadError::Missing(missing)) }
    }

    fn address(&self, symbol: &CStr) -> *const c_void {
        match self {
            Self::Library(library) => library.address(symbol),
            Self::Lookup(lookup) => lookup(symbol),
        }
    }
}

#[cold]
fn name(symbol: &'static CStr) -> &'static str {
    symbol.to_str().unwrap_or_default()
}

/// An optional routine, which is looked up at most once.
#[derive(Debug)]
pub struct Lazy<F>(Untyped, PhantomData<OnceLock<Option<F>>>);

impl<F> Default for Lazy<F> {
    fn default() -> Self {
        Self(Untyped::default(), PhantomData)
    }
}

type AnyRoutine = Option<unsafe extern "C" fn()>;

/// The part of a [`Lazy`] that is compiled once, and not for each routine's type.
#[derive(Debug, Default)]
struct Untyped(OnceLock<AnyRoutine>);

impl Untyped {
    #[inline]
    fn get(&self, from: &Symbols, symbol: &CStr) -> AnyRoutine {
        *self.0.get_or_init(|| {
            // SAFETY: a null address becomes `None`, and nothing calls a routine as this type.
            unsafe { std::mem::transmute::<*const c_void, AnyRoutine>(from.address(symbol)) }
        })
    }
}

impl<F: Copy> Lazy<F> {
    /// Returns the routine, which is looked up on the first call.
    ///
    /// # Safety
    /// `F` is the function pointer type of `symbol`.
    #[inline]
    pub unsafe fn get(&self, from: &Symbols, symbol: &'static CStr) -> Result<F, MissingRoutine> {
        const { assert!(size_of::<F>() == size_of::<*const c_void>()) };
        match self.0.get(from, symbol) {
            // SAFETY: the caller guarantees that `F` is the routine's type.
            Some(routine) => Ok(unsafe { std::mem::transmute_copy(&routine) }),
            None => Err(MissingRoutine { symbol: name(symbol) }),
        }
    }
}
