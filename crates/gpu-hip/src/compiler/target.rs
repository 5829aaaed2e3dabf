//! What to compile for: a processor and its features.

use std::fmt;
use std::str::FromStr;

use gpu_core::{Error, ErrorKind, Result};

/// Such as `gfx90a:sramecc+:xnack-`. Code that leaves a feature out runs with it on or off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    processor: String,
    /// Sorted by name, as the compiler wants them.
    features: Vec<(String, bool)>,
}

impl Target {
    pub fn processor(&self) -> &str {
        &self.processor
    }

    pub fn feature(&self, name: &str) -> Option<bool> {
        self.features.iter().find(|(had, _)| had == name).map(|&(_, on)| on)
    }

    /// Whether it stands for a family of processors, as `gfx11-generic` does.
    pub(super) fn is_generic(&self) -> bool {
        self.processor.ends_with("-generic")
    }

    /// Whether it is compiled for waves of 64 by default. Those from gfx10 on are for 32.
    pub(super) fn has_wide_waves(&self) -> bool {
        !self.processor.starts_with("gfx1")
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        };
        let feature = |text: &str| {
            let name = text.strip_suffix(['+', '-']).filter(|name| is_word(name))?;
            Some((name.to_owned(), text.ends_with('+')))
        };
        let parse = || {
            let mut parts = text.split(':');
            let processor = parts.next()?.to_owned();
            let number = processor.strip_prefix("gfx")?;
            let mut features = parts.map(feature).collect::<Option<Vec<_>>>()?;
            features.sort();
            let is_valid = number.starts_with(|c: char| c.is_ascii_digit())
                && number.split('-').all(is_word)
                && features.windows(2).all(|pair| pair[0].0 != pair[1].0);
            is_valid.then_some(Self { processor, features })
        };
        parse().ok_or_else(|| {
            Error::new(ErrorKind::InvalidArgument, format!("{text:?} is not an AMD target"))
                .with_remedy("name one such as gfx942, gfx1100 or gfx90a:sramecc+:xnack-")
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        let sign = |on| if on { '+' } else { '-' };
        self.features.iter().try_for_each(|(name, on)| write!(f, ":{name}{}", sign(*on)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processor_and_features_are_read_apart_and_written_whole() {
        let target: Target = "gfx906:xnack-:sramecc+".parse().unwrap();
        assert_eq!(target.processor(), "gfx906");
        let features = ["sramecc", "xnack", "other"].map(|name| target.feature(name));
        assert_eq!(features, [Some(true), Some(false), None]);
        assert_eq!(target.to_string(), "gfx906:sramecc+:xnack-");
        assert!("gfx10-3-generic".parse::<Target>().unwrap().is_generic());
    }

    #[test]
    fn text_that_is_no_target_is_refused() {
        let texts = ["", "gfx", "sm_90", "gfx942 -g", "gfx942,gfx90a", "gfx942:", "gfx942:xnack"];
        for text in texts.into_iter().chain(["gfx942:xnack+:xnack-", "gfx9é", "gfx9-"]) {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }
}
