//! What differs between the systems' formats of a shared library.
//!
//! | A format's file has | Purpose |
//! |---|---|
//! | `File`, `MAGIC`, `CONSTANTS` | The reader, the file's first bytes, and the sections of constants. |
//! | `export`, `symbols` | The exported symbols, and all of them. |
//! | `pointers` | The relocations whose targets are not stored in place. |
//! | `prints` | Whether a kernel may write to standard output. |
//! | `check_inert` | Refuses a library that has code to run on loading or unloading. |

#[cfg_attr(windows, path = "pe.rs")]
#[cfg_attr(not(windows), path = "elf.rs")]
mod native;

pub(super) use native::{CONSTANTS, File, MAGIC, check_inert, export, pointers, prints, symbols};

const HAS_CONSTRUCTOR: &str = "it would run code when loaded: a variable outside a function needs \
    a constant initialiser, and no function can be a constructor";
const HAS_DESTRUCTOR: &str = "it would run code when unloaded: it has a destructor";

/// Whether a function of that name prints. Compilers turn a simple `printf` into `puts` or `putchar`.
fn is_printing(name: &str) -> bool {
    name.contains("printf") || name.starts_with("put")
}
