//! Compiles a source again if it counts on names that the GPU compilers give it unasked.
//!
//! They are not there at first, as sources written for run-time compilers define such names
//! themselves. `implied.h` has what the macros switch on.

use gpu_backend_kit::with_fewer_errors;
use gpu_core::{CompileOptions, ErrorKind, Image, Result};

use crate::NAME;

/// A macro, and whether the compiler's message calls for it.
type Remedy = (&'static str, fn(&str) -> bool);

const REMEDIES: [Remedy; 4] = [
    ("-D__SE_IMPLIED", names_implied),
    ("-D__SE_LONG_LONG", |message| message.contains("long long")),
    ("-D__SE_NEW", |message| {
        ["operator new", "operator delete", "__cxa_pure_virtual"]
            .iter()
            .any(|it| message.contains(it))
    }),
    // A cast that is wrong is then reported in the source's own terms.
    ("-D__SE_PLAIN_CASTS", |message| message.contains("__se::Cast") || message.contains("Cast<")),
];

/// Calls `compile`, and again with each remedy that its errors call for.
pub(super) fn with_implied_names(
    options: &CompileOptions,
    mut compile: impl FnMut(&CompileOptions) -> Result<Image>,
) -> Result<Image> {
    let mut result = compile(options);
    let (mut options, mut untried) = (options.clone(), REMEDIES.to_vec());
    loop {
        let error = match result {
            Err(error) if error.kind() == ErrorKind::Compile => error,
            result => return result,
        };
        let Some(next) = untried.iter().position(|(_, helps)| helps(error.message())) else {
            return Err(error);
        };
        options = options.flag(NAME, untried.remove(next).0);
        result = compile(&options).or_else(|later| with_fewer_errors(later, Err(error)));
    }
}

/// Whether a message quotes a name such as `INFINITY`, `M_PI`, `INT_MAX` or `uint8_t`.
fn names_implied(message: &str) -> bool {
    message.split('\'').any(|name| {
        ["INFINITY", "NAN", "HUGE_VAL", "HUGE_VALF", "CHAR_BIT"].contains(&name)
            || name.starts_with("M_")
            || ["_MAX", "_MIN", "_C", "_t"].iter().any(|end| name.ends_with(end))
    })
}
