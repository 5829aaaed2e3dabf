//! Which devices can run which code.

use crate::{Code, Format};

/// How well some [`Code`] suits a device. Load the code whose fit is the greatest.
///
/// Machine code ranks above PTX, and a closer architecture above a more distant one.
///
/// ```
/// let fit = |ptx: &str| gpu_image::inspect(ptx.as_bytes()).unwrap().images[0].fit("sm_90");
/// assert!(fit(".version 8.0 .target sm_80") > fit(".version 8.0 .target sm_52"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    class: Class,
    /// The architecture's number, and then how specific the target's suffix or feature list is.
    closeness: (u32, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// It may run, but only the driver can tell.
    Possible,
    /// PTX, which the driver has to compile first.
    Portable,
    /// Machine code for the device.
    Native,
}

impl Code {
    /// How well this code suits a device of that target, or `None` if the device cannot run it.
    ///
    /// ```
    /// let ptx = b".version 8.0 .target sm_80 .address_size 64";
    /// let code = &gpu_image::inspect(ptx)?.images[0];
    /// assert!(code.fit("sm_90").is_some() && code.fit("sm_75").is_none());
    /// # Ok::<(), gpu_image::Error>(())
    /// ```
    pub fn fit(&self, device: &str) -> Option<Fit> {
        let (class, closeness) = if self.target.is_empty() {
            (Class::Possible, (0, 0))
        } else if self.target.starts_with("gfx") {
            amd(&self.target, device)?
        } else {
            nvidia(&self.target, self.format == Format::Cubin, device)?
        };
        Some(Fit {
            class: if self.format == Format::Opaque { Class::Possible } else { class },
            closeness,
        })
    }
}

fn nvidia(code: &str, is_native: bool, device: &str) -> Option<(Class, (u32, usize))> {
    let parse = |target: &str| {
        let rest = target.strip_prefix("sm_")?;
        let digits = rest.trim_end_matches(['a', 'f']);
        Some((digits.parse::<u32>().ok()?, rest[digits.len()..].chars().next()))
    };
    let ((number, suffix), (device, _)) = (parse(code)?, parse(device)?);
    let runs = match suffix {
        Some('a') => number == device,
        None if !is_native => number <= device,
        _ => number <= device && number / 10 == device / 10,
    };
    let class = if is_native { Class::Native } else { Class::Portable };
    runs.then_some((class, (number, suffix.map_or(0, |suffix| if suffix == 'a' { 2 } else { 1 }))))
}

fn amd(code: &str, device: &str) -> Option<(Class, (u32, usize))> {
    let (mut wanted, mut had) = (code.split(':'), device.split(':'));
    let (processor, own) = (wanted.next()?, had.next()?);
    // Code that leaves a feature out runs with it on or off.
    let features = wanted.clone().count();
    if !wanted.all(|feature| had.clone().any(|own| own == feature)) {
        return None;
    }
    if processor == own {
        return Some((Class::Native, (0, features)));
    }
    // Which processors of a generation a generic target covers changes with each release.
    let generation = processor.strip_suffix("-generic")?.split('-').next()?;
    (own.get(..own.len().checked_sub(2)?)? == generation)
        .then_some((Class::Possible, (0, features)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(format: Format, target: &str, device: &str) -> Option<Fit> {
        Code::new(format, target.into()).fit(device)
    }

    #[test]
    fn code_runs_only_where_its_vendor_says() {
        use Format::{CodeObject, Cubin, Ptx};
        for (format, target, runs, does_not) in [
            (Cubin, "sm_80", "sm_86", "sm_90"),
            (Cubin, "sm_86", "sm_89", "sm_80"),
            (Cubin, "sm_100f", "sm_103", "sm_120"),
            (Ptx, "sm_80", "sm_120", "sm_75"),
            (Ptx, "sm_90a", "sm_90", "sm_100"),
            (Ptx, "sm_100f", "sm_103", "sm_120"),
            (Ptx, "sm_52", "sm_90", "gfx942"),
            (CodeObject, "gfx942", "gfx942:sramecc+:xnack-", "sm_90"),
            (CodeObject, "gfx90a:xnack-", "gfx90a:sramecc+:xnack-", "gfx90a:sramecc+:xnack+"),
            (CodeObject, "gfx11-generic", "gfx1101", "gfx1030"),
        ] {
            assert!(fit(format, target, runs).is_some(), "{target} on {runs}");
            assert!(fit(format, target, does_not).is_none(), "{target} on {does_not}");
        }
    }

    #[test]
    fn machine_code_and_the_closer_target_are_preferred() {
        let order = [
            (Format::Opaque, ""),
            (Format::Ptx, "sm_52"),
            (Format::Ptx, "sm_103"),
            (Format::Cubin, "sm_100"),
            (Format::Cubin, "sm_103"),
            (Format::Cubin, "sm_103a"),
        ];
        let fits = order.map(|(format, target)| fit(format, target, "sm_103").unwrap());
        assert!(fits.is_sorted_by(|a, b| a < b), "{fits:?}");
    }
}
