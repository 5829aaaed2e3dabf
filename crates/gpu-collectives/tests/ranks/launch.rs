//! Starts this program again, once for each rank.

use std::env;
use std::process::{Command, Stdio};
use std::time::Duration;

use gpu_collectives::{Communicator, Options, Placement};
use gpu_core::{Backend, Device, Result};

const IS_RANK: &str = "STREAMEXEC_TEST_RANK";
const PASSED: &str = "this rank has passed";

#[derive(Clone, Copy)]
pub enum Engine {
    Host,
    /// All ranks share one GPU, which NCCL allows if they seem to be on different hosts.
    Nccl,
}

pub struct Rank {
    pub device: Device,
    pub place: Placement,
}

impl Rank {
    pub fn join(&self, seconds: u64) -> Result<Communicator> {
        let options = Options::new().timeout(Duration::from_secs(seconds));
        // SAFETY: all ranks run one case, and at most stop early.
        unsafe { options.join(&self.device, &self.place) }
    }
}

/// Counts this rank as passed, for one that is about to die.
pub fn pass() {
    println!("{PASSED}");
}

pub fn run(engine: Engine, sizes: &[usize], test: &str, case: fn(&Rank) -> Result<()>) {
    if env::var_os(IS_RANK).is_some() {
        let device = match engine {
            Engine::Host => gpu_host::new_device(),
            Engine::Nccl => gpu_cuda::CudaBackend::new().open(0),
        };
        case(&Rank { device: device.unwrap(), place: Placement::from_env().unwrap() }).unwrap();
        return pass();
    }
    let test = test.split_once("::").unwrap().1;
    for &size in sizes {
        let start = |mut command: Command| {
            command.args([test, "--exact", "--include-ignored", "--nocapture"]).env(IS_RANK, "1");
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
        };
        let children: Vec<_> = commands(engine, size, test).into_iter().map(start).collect();
        let outputs: Vec<_> =
            children.into_iter().map(|it| it.wait_with_output().unwrap()).collect();
        let text = outputs.iter().flat_map(|it| [&it.stdout, &it.stderr]);
        let text: String = text.map(|it| String::from_utf8_lossy(it)).collect();
        assert_eq!(text.matches(PASSED).count(), size, "with {size} ranks:\n{text}");
        // `mpirun` fails a job in which a rank has given up.
        let is_clean = outputs[0].status.success() || test.starts_with("mpi_losses");
        assert!(is_clean, "with {size} ranks, {}:\n{text}", outputs[0].status);
    }
}

fn commands(engine: Engine, size: usize, job: &str) -> Vec<Command> {
    let program = env::current_exe().unwrap();
    match engine {
        Engine::Host if job.starts_with("alone") => vec![Command::new(program)],
        Engine::Host => {
            let mut mpirun = Command::new("mpirun");
            mpirun.args(["-n", &size.to_string()]).arg(program);
            vec![mpirun]
        }
        Engine::Nccl => Vec::from_iter((0..size).map(|rank| {
            let mut command = Command::new(&program);
            command
                .envs(["RANK", "LOCAL_RANK", "NCCL_HOSTID"].map(|name| (name, rank.to_string())))
                .envs(["WORLD_SIZE", "LOCAL_WORLD_SIZE"].map(|name| (name, size.to_string())))
                .envs([("NCCL_SOCKET_IFNAME", "lo"), ("NCCL_IB_DISABLE", "1")])
                .env("TORCHELASTIC_RUN_ID", job);
            command
        })),
    }
}
