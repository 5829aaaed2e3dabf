//! What to compile for, and how well one NVRTC can do it.

use std::str::FromStr;

use gpu_backend_kit::Version;
use gpu_core::{Error, ErrorKind, Result};

/// An architecture, and where its code will run.
#[derive(Debug, Hash)]
pub(crate) struct Target {
    /// 90 for `sm_90a`.
    number: u32,
    suffix: String,
    /// Whether PTX was asked for, as `compute_90`.
    ptx: bool,
    /// The driver that will load the code.
    pub driver: Option<Version>,
    /// The GPU's name, if the architecture is its own rather than the user's choice.
    pub gpu: Option<String>,
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (family, rest) = text.split_once('_')?;
            let digits = rest.strip_suffix(['a', 'f']).unwrap_or(rest);
            let plain = digits.bytes().all(|byte| byte.is_ascii_digit());
            let number =
                digits.parse().ok().filter(|_| plain && ["sm", "compute"].contains(&family))?;
            let suffix = rest[digits.len()..].to_owned();
            Some(Self { number, suffix, ptx: family == "compute", driver: None, gpu: None })
        };
        parse().ok_or_else(|| {
            Error::new(ErrorKind::InvalidArgument, format!("{text:?} is not an NVIDIA target"))
                .with_remedy("name one such as sm_90, sm_90a, or compute_90 for PTX")
        })
    }
}

/// How good a way to a target is, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Exact,
    /// PTX for an older architecture, which the driver compiles further.
    OlderPtx,
    /// A cubin from a later major release than the driver's, which it may refuse.
    NewerMajor,
}

/// What to ask one NVRTC for.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Plan {
    pub architecture: String,
    pub ptx: bool,
    pub fit: Fit,
}

impl Target {
    /// Plans for an NVRTC of this version, which knows these architectures.
    pub(super) fn plan(&self, nvrtc: Version, known: &[u32]) -> Result<Plan> {
        let Self { number, suffix, .. } = self;
        let (architecture, ptx, fit) = match known.iter().filter(|&known| known <= number).max() {
            Some(known) if known == number => {
                let family = if self.ptx { "compute" } else { "sm" };
                (format!("{family}_{number}{suffix}"), self.ptx, Fit::Exact)
            }
            Some(older) if self.gpu.is_some() => (format!("compute_{older}"), true, Fit::OlderPtx),
            _ => return Err(self.unknown_to(nvrtc, known)),
        };
        match self.driver {
            Some(driver) if ptx && nvrtc > driver => {
                let message = format!(
                    "NVRTC {nvrtc} can give only PTX for {}, and a driver for CUDA {driver} cannot \
                     load PTX from a later release",
                    self.name()
                );
                Err(Error::new(ErrorKind::Unavailable, message)
                    .with_remedy(format!("update the driver, or use NVRTC {driver} or older")))
            }
            Some(driver) if nvrtc.0 > driver.0 => {
                Ok(Plan { architecture, ptx, fit: Fit::NewerMajor })
            }
            _ => Ok(Plan { architecture, ptx, fit }),
        }
    }

    fn unknown_to(&self, nvrtc: Version, known: &[u32]) -> Error {
        let (least, most) = (known.iter().min().unwrap_or(&0), known.iter().max().unwrap_or(&0));
        let message = format!(
            "NVRTC {nvrtc} cannot compile for {}: its targets run from sm_{least} to sm_{most}",
            self.name()
        );
        let age = if self.number < *least { "an older" } else { "a newer" };
        Error::new(ErrorKind::Unsupported, message)
            .with_remedy(format!("install {age} NVRTC; this one knows {known:?}"))
    }

    fn name(&self) -> String {
        let target = format!("sm_{}{}", self.number, self.suffix);
        self.gpu.as_ref().map_or_else(|| target.clone(), |gpu| format!("{gpu} ({target})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(target: &str, driver: Version, nvrtc: Version) -> Result<Plan> {
        let target =
            Target { driver: Some(driver), gpu: Some("Model X".into()), ..target.parse()? };
        target.plan(nvrtc, &[75, 80, 90])
    }

    #[test]
    fn nvrtc_newer_than_the_driver_gives_a_cubin() {
        let plan = plan("sm_90a", Version(12, 4), Version(12, 9)).unwrap();
        assert_eq!(plan, Plan { architecture: "sm_90a".into(), ptx: false, fit: Fit::Exact });
    }

    #[test]
    fn nvrtc_of_a_later_major_is_the_last_resort() {
        assert_eq!(plan("sm_90", Version(12, 4), Version(13, 0)).unwrap().fit, Fit::NewerMajor);
    }

    #[test]
    fn unknown_gpu_gets_ptx_for_the_highest_architecture_below_it() {
        for (gpu, architecture) in [("sm_120", "compute_90"), ("sm_89", "compute_80")] {
            let plan = plan(gpu, Version(13, 0), Version(12, 4)).unwrap();
            assert_eq!(
                plan,
                Plan { architecture: architecture.into(), ptx: true, fit: Fit::OlderPtx }
            );
        }
    }

    #[test]
    fn ptx_too_new_for_the_driver_is_an_error_with_both_versions() {
        for target in ["sm_120", "compute_90"] {
            let error = plan(target, Version(12, 4), Version(12, 9)).unwrap_err();
            assert!(
                error.message().contains("12.4") && error.message().contains("12.9"),
                "{error}"
            );
        }
    }

    #[test]
    fn gpu_below_the_range_is_named_with_the_range() {
        let error = plan("sm_61", Version(13, 0), Version(13, 0)).unwrap_err();
        assert!(error.message().contains("Model X (sm_61)"), "{error}");
        assert!(error.message().contains("sm_75 to sm_90"), "{error}");
    }

    #[test]
    fn chosen_target_is_never_swapped_for_another() {
        assert!("sm_900".parse::<Target>().unwrap().plan(Version(13, 0), &[90]).is_err());
    }

    #[test]
    fn text_that_is_no_target_is_refused() {
        for text in ["", "sm_", "sm90", "gfx942", "sm_+90", "sm_90 -G", "lto_90", "sm_9é"] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
