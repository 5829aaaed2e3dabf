//! The instruction sets that kernels are compiled for.

use std::env::consts::{ARCH, OS};

use gpu_core::{Error, ErrorKind, Result};

use crate::run::IS_SUPPORTED;

/// Each runs on the processors of those after it. The numbers are those in an image's mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    /// Any processor of this architecture.
    Baseline = 0,
    /// x86-64 with AVX2, FMA and what came with them.
    Avx2 = 1,
    /// x86-64 with AVX-512 as Skylake has it. It is only for code that is loaded at once, so that a
    /// stored library does not depend on which machine compiled it.
    Avx512 = 2,
}

impl Target {
    pub(crate) fn parse(name: &str) -> Result<Self> {
        Self::check_platform()?;
        match name {
            "host" => Ok(Self::best().min(Self::Avx2)),
            "host:baseline" => Ok(Self::Baseline),
            _ => Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("`{name}` is not a target of the host: it has `host` and `host:baseline`"),
            )),
        }
    }

    /// The target for code that is loaded on this machine and never stored by its user.
    pub(crate) fn fastest() -> Result<Self> {
        Self::check_platform().map(|()| Self::best())
    }

    pub(super) fn check_platform() -> Result<()> {
        match IS_SUPPORTED {
            true => Ok(()),
            false => {
                let system = if cfg!(target_os = "macos") { "macOS" } else { OS };
                let what = format!("running kernels on the CPU under {system} on {ARCH}");
                Err(Error::unsupported(what).with_remedy(
                    "kernels run on Linux (x86-64 or AArch64), in a container too, and on Windows \
                     (x86-64). Buffers, copies, streams and reading compiled GPU code work here",
                ))
            }
        }
    }

    pub(super) fn from_mark(number: u32) -> Self {
        match number {
            0 => Self::Baseline,
            1 => Self::Avx2,
            _ => Self::Avx512,
        }
    }

    /// The best one that this processor runs.
    pub(super) fn best() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("f16c") && has!("bmi2") && has!("lzcnt") {
                let has_512 =
                    has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
                return if has_512 { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Baseline
    }

    pub(crate) fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Baseline if cfg!(target_arch = "x86_64") => &["-march=x86-64"],
            // Outline atomics choose their instructions in a constructor, which must not run.
            Self::Baseline => &["-march=armv8-a", "-mno-outline-atomics"],
            Self::Avx2 => &["-march=x86-64", "-mavx2", "-mfma", "-mf16c", "-mbmi2", "-mlzcnt"],
            Self::Avx512 => &[
                "-march=x86-64",
                "-mavx2",
                "-mfma",
                "-mf16c",
                "-mbmi2",
                "-mlzcnt",
                "-mavx512f",
                "-mavx512bw",
                "-mavx512dq",
                "-mavx512vl",
                "-mprefer-vector-width=512",
            ],
        }
    }
}
