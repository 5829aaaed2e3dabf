//! Judges by interleaved rounds, and prints a Markdown table.

use anyhow::{Result, bail};

use crate::{Contest, Judge, Target};

/// Prints a row for each measurement as it is made.
#[derive(Debug)]
pub struct Table {
    /// How many targets were missed.
    pub missed: usize,
}

impl Table {
    /// Prints the heading.
    pub fn start() -> Self {
        println!("| Work | streamexec | Peers | Result | Target |\n|---|---|---|---|---|");
        Self { missed: 0 }
    }

    fn row(&mut self, cells: [&str; 5], is_met: bool) {
        self.missed += usize::from(!is_met);
        println!("| {}{} |", cells.join(" | "), if is_met { "" } else { " **missed**" });
    }
}

impl Judge for Table {
    fn contest(&mut self, mut contest: Contest<'_>) -> Result<()> {
        let seconds = medians(&mut contest)?;
        let [ours, peer, ..] = seconds[..] else { bail!("`{}` has no peer", contest.work) };
        let show = |seconds: f64| match contest.bytes {
            Some(bytes) => format!("{:.1} GB/s", bytes as f64 / seconds / 1e9),
            None => duration(seconds),
        };
        let peers = contest.entrants.iter().zip(&seconds).skip(1);
        let peers: Vec<_> = peers.map(|(peer, &s)| format!("{} {}", peer.name, show(s))).collect();
        let (result, target, is_met) = verdict(contest.target, ours, peer);
        self.row([&contest.work, &show(ours), &peers.join(", "), &result, &target], is_met);
        Ok(())
    }

    fn figure(&mut self, work: &str, value: f64, limit: f64, unit: &str) {
        let value_text = format!("{} {unit}", (value * 10.0).round() / 10.0);
        self.row([work, &value_text, "", "", &format!("≤ {limit} {unit}")], value <= limit);
    }
}

/// Each entrant's median time for doing the work once. They take turns, and who goes first moves
/// on in each round, so that drift and what a predecessor leaves behind fall on all alike.
fn medians(contest: &mut Contest<'_>) -> Result<Vec<f64>> {
    let count = contest.entrants.len();
    let warm_up = contest.rounds.div_ceil(10);
    let mut samples = vec![Vec::new(); count];
    for round in 0..warm_up + contest.rounds {
        for turn in 0..count {
            let index = (round + turn) % count;
            let time = (contest.entrants[index].run)()?;
            if round >= warm_up {
                samples[index].push(time.as_secs_f64() / f64::from(contest.repeats));
            }
        }
    }
    Ok(samples.into_iter().map(median).collect())
}

pub(crate) fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn verdict(target: Target, ours: f64, peer: f64) -> (String, String, bool) {
    let (time, speed) = (ours / peer, peer / ours);
    match target {
        Target::Time(most) => (format!("{time:.3}× the time"), format!("≤ {most}×"), time <= most),
        Target::Speed(least) => {
            (format!("{speed:.2}× the speed"), format!("≥ {least}×"), speed >= least)
        }
    }
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..1e-6 => format!("{:.1} ns", seconds * 1e9),
        ..1e-3 => format!("{:.2} µs", seconds * 1e6),
        _ => format!("{:.2} ms", seconds * 1e3),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::time::Duration;

    use super::*;
    use crate::Entrant;

    #[test]
    fn entrants_take_turns_and_the_warm_up_does_not_count() {
        let order = RefCell::new(String::new());
        let entrant = |name: &'static str, seconds: [u64; 4]| {
            let (order, mut seconds) = (&order, seconds.into_iter());
            Entrant::new(name, move || {
                order.borrow_mut().push_str(name);
                Ok(Duration::from_secs(seconds.next().unwrap()))
            })
        };
        let mut contest = Contest {
            work: String::new(),
            repeats: 2,
            rounds: 3,
            bytes: None,
            target: Target::Time(1.0),
            entrants: vec![entrant("a", [99, 2, 8, 4]), entrant("b", [99, 6, 6, 50])],
        };
        assert_eq!(medians(&mut contest).unwrap(), [2.0, 3.0]);
        assert_eq!(*order.borrow(), "abbaabba");
    }

    #[test]
    fn a_target_is_met_only_on_its_good_side() {
        assert!(verdict(Target::Time(1.03), 1.02, 1.0).2);
        assert!(!verdict(Target::Time(1.03), 1.04, 1.0).2);
        assert!(verdict(Target::Speed(20.0), 1.0, 21.0).2);
        assert!(!verdict(Target::Speed(20.0), 1.0, 19.0).2);
    }
}
