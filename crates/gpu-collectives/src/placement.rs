//! What a launcher tells a process.

use gpu_core::{Error, ErrorKind, Result};

use crate::invalid;

const RENDEZVOUS: &str = "STREAMEXEC_RENDEZVOUS";

/// This process's place among those that `mpirun`, `srun` or `torchrun` has started.
#[derive(Clone, Debug)]
pub struct Placement {
    rank: usize,
    size: usize,
    local_rank: usize,
    /// The same in all of a job's processes, and other in other jobs as far as the launcher tells.
    pub(crate) job: String,
    /// Rank 0's host, and a port there.
    pub(crate) rendezvous: Result<(String, u16)>,
}

/// The names of a launcher's variables.
struct Launcher {
    rank: &'static str,
    size: &'static str,
    local_rank: &'static str,
    local_size: &'static str,
    job: &'static [&'static str],
}

/// Each can run inside the later ones, and then inherits their variables.
const LAUNCHERS: [Launcher; 4] = [
    Launcher {
        rank: "RANK",
        size: "WORLD_SIZE",
        local_rank: "LOCAL_RANK",
        local_size: "LOCAL_WORLD_SIZE",
        job: &["MASTER_PORT", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT"],
    },
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        size: "OMPI_COMM_WORLD_SIZE",
        local_rank: "OMPI_COMM_WORLD_LOCAL_RANK",
        local_size: "OMPI_COMM_WORLD_LOCAL_SIZE",
        job: &["PMIX_NAMESPACE"],
    },
    Launcher {
        rank: "PMI_RANK",
        size: "PMI_SIZE",
        local_rank: "MPI_LOCALRANKID",
        local_size: "MPI_LOCALNRANKS",
        job: &["PMI_JOBID", "SLURM_JOB_ID"],
    },
    // A batch script has a rank too, but only what `srun` starts has a step.
    Launcher {
        rank: "SLURM_PROCID",
        size: "SLURM_STEP_NUM_TASKS",
        local_rank: "SLURM_LOCALID",
        local_size: "SLURM_STEP_TASKS_PER_NODE",
        job: &["SLURM_JOB_ID", "SLURM_STEP_ID"],
    },
];

impl Placement {
    /// Reads the launcher's variables. With no launcher, this is rank 0 of 1.
    pub fn from_env() -> Result<Self> {
        Self::read(|name| std::env::var(name).ok())
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// How many processes there are.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Its number among those on this machine, by which it picks its device.
    pub fn local_rank(&self) -> usize {
        self.local_rank
    }

    pub(crate) fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let text = |name| variable(name).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
        let number = |name| {
            let text = text(name).unwrap_or_default();
            text.parse().map_err(|_| invalid(format!("{name} is {text:?}, which is no count")))
        };
        let is_present = |it: &&Launcher| text(it.size).and(text(it.local_rank)).is_some();
        let Some(launcher) = LAUNCHERS.iter().find(is_present) else {
            if text("WORLD_SIZE").is_some_and(|size| size != "1") {
                return Err(invalid("WORLD_SIZE is set, but LOCAL_RANK is not"));
            }
            let rendezvous = Err(invalid("no launcher has started this process"));
            return Ok(Self { rank: 0, size: 1, local_rank: 0, job: String::new(), rendezvous });
        };
        let (rank, size) = (number(launcher.rank)?, number(launcher.size)?);
        if rank >= size {
            return Err(invalid(format!(
                "{} is {rank}, but {} is {size}",
                launcher.rank, launcher.size
            )));
        }
        let job: Vec<_> = launcher.job.iter().filter_map(|name| text(name)).collect();
        let job = job.join(" ");
        // Below the ports that systems give to outgoing connections.
        let port = 20_000 + job.bytes().fold(0, |hash, byte| (hash * 257 + u32::from(byte)) % 9973);
        let is_local = text(launcher.local_size) == text(launcher.size);
        let host = (is_local.then(|| "127.0.0.1".to_owned()))
            .or_else(|| text("MASTER_ADDR"))
            .or_else(|| {
                text("SLURM_STEP_NODELIST")
                    .filter(|_| launcher.rank == "SLURM_PROCID")
                    .map(|it| first_host(&it))
            });
        let rendezvous = match text(RENDEZVOUS) {
            Some(address) => Ok(split_address(&address)?),
            None => host.map(|host| (host, port as u16)).ok_or_else(|| {
                Error::new(ErrorKind::Unavailable, "the launcher does not tell rank 0's host")
                    .with_remedy(format!("set {RENDEZVOUS} to that host and a free port"))
            }),
        };
        Ok(Self { rank, size, local_rank: number(launcher.local_rank)?, job, rendezvous })
    }
}

fn split_address(address: &str) -> Result<(String, u16)> {
    let parts = address.rsplit_once(':').filter(|(host, _)| !host.is_empty());
    let parts = parts
        .and_then(|(host, port)| Some((host.trim_matches(['[', ']']).into(), port.parse().ok()?)));
    parts.ok_or_else(|| invalid(format!("{RENDEZVOUS} is {address:?}, which is not HOST:PORT")))
}

/// `rack[3-4]n[07,09],login` starts with `rack3n07`.
fn first_host(list: &str) -> String {
    let (mut host, mut in_brackets, mut is_first) = (String::new(), false, true);
    for character in list.chars() {
        match character {
            '[' | ']' => (in_brackets, is_first) = (character == '[', true),
            ',' | '-' if in_brackets => is_first = false,
            ',' => break,
            _ => host.extend(is_first.then_some(character)),
        }
    }
    host
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn under(variables: &str) -> Result<Placement> {
        let pairs = || variables.split_whitespace().filter_map(|pair| pair.split_once('='));
        Placement::read(|name| pairs().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    const SRUN: &str = "SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 SLURM_LOCALID=1 SLURM_JOB_ID=77 \
        SLURM_STEP_TASKS_PER_NODE=4(x2) SLURM_STEP_NODELIST=rack[3-4]-n[07,09],login";

    #[test]
    fn the_innermost_launcher_gives_the_place_and_rank_zeros_host() {
        for (variables, place, host) in [
            ("", [5, 8, 1], Some("rack3-n07")),
            ("RANK=3 WORLD_SIZE=4 LOCAL_RANK=0 MASTER_ADDR=head", [3, 4, 0], Some("head")),
            (
                "PMI_RANK=1 PMI_SIZE=2 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2",
                [1, 2, 1],
                Some("127.0.0.1"),
            ),
            (
                "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=6 OMPI_COMM_WORLD_LOCAL_RANK=2",
                [2, 6, 2],
                None,
            ),
            ("STREAMEXEC_RENDEZVOUS=[::1]:99", [5, 8, 1], Some("::1")),
        ] {
            let found = under(&format!("{variables} {SRUN}")).unwrap();
            assert_eq!([found.rank, found.size, found.local_rank], place, "{variables}");
            assert_eq!(found.rendezvous.ok().map(|it| it.0).as_deref(), host, "{variables}");
        }
    }

    #[test]
    fn a_batch_script_without_srun_is_alone() {
        assert_eq!(under("SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_LOCALID=0").unwrap().size, 1);
    }

    #[test]
    fn two_steps_of_a_job_meet_at_different_ports() {
        let port =
            |step| under(&format!("SLURM_STEP_ID={step} {SRUN}")).unwrap().rendezvous.unwrap().1;
        assert_ne!(port(0), port(1));
    }

    #[test]
    fn a_wrong_variable_is_named() {
        for (variables, name) in [
            ("RANK=x WORLD_SIZE=2 LOCAL_RANK=0", "RANK is \"x\""),
            ("RANK=2 WORLD_SIZE=2 LOCAL_RANK=0", "WORLD_SIZE is 2"),
            ("RANK=1 WORLD_SIZE=2", "LOCAL_RANK"),
            ("RANK=0 WORLD_SIZE=2 LOCAL_RANK=0 STREAMEXEC_RENDEZVOUS=head", "HOST:PORT"),
        ] {
            assert!(under(variables).unwrap_err().message().contains(name), "{variables}");
        }
    }
}
