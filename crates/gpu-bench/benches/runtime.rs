//! The same work as the `gpu-bench` command's, timed by criterion.

use std::time::Duration;

use anyhow::Result;
use criterion::{Criterion, SamplingMode, Throughput};
use gpu_bench::{Contest, GROUPS, Judge};

struct Statistics(Criterion);

impl Judge for Statistics {
    fn contest(&mut self, contest: Contest<'_>) -> Result<()> {
        let mut group = self.0.benchmark_group(&contest.work);
        group.sampling_mode(SamplingMode::Flat);
        if let Some(bytes) = contest.bytes {
            group.throughput(Throughput::BytesDecimal(bytes as u64));
        }
        for mut entrant in contest.entrants {
            group.bench_function(entrant.name, |bencher| {
                bencher.iter_custom(|runs| {
                    let run = |_| (entrant.run)().unwrap_or_else(|error| panic!("{error:?}"));
                    (0..runs).map(run).sum::<Duration>() / contest.repeats
                });
            });
        }
        Ok(())
    }

    fn figure(&mut self, work: &str, value: f64, _limit: f64, unit: &str) {
        println!("{work}: {value:.1} {unit}");
    }
}

fn main() -> Result<()> {
    gpu_bench::serve_as_child()?;
    let criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1));
    let mut judge = Statistics(criterion.configure_from_args());
    GROUPS.iter().filter(|group| group.can_run()).try_for_each(|group| group.run(&mut judge))?;
    judge.0.final_summary();
    Ok(())
}
