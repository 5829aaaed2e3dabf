//! Runs each case as several processes of this program: alone, under `mpirun`, and over NCCL.

#![allow(clippy::unwrap_used)]

mod cases;
mod launch;
mod refusals;

macro_rules! on_ranks {
    ($(#[$gate:meta])* $module:ident: $engine:ident $sizes:expr, $($case:ident),*) => {
        mod $module {
            on_ranks!(@each [$(#[$gate])*] $engine $sizes, $($case),*);
        }
    };
    (@each $gates:tt $engine:ident $sizes:expr, $($case:ident),*) => {
        $(on_ranks!(@one $gates $engine $sizes, $case);)*
    };
    (@one [$($gate:tt)*] $engine:ident $sizes:expr, $case:ident) => {
        #[test]
        $($gate)*
        fn $case() {
            let test = concat!(module_path!(), "::", stringify!($case));
            crate::launch::run(crate::launch::Engine::$engine, &$sizes, test, crate::cases::$case);
        }
    };
}

on_ranks!(alone: Host [1], every_collective_gives_its_result, recorded_collectives_follow_each_run);

on_ranks!(
    #[ignore = "needs MPI: cargo xtask test collectives"]
    mpi: Host [1, 2, 4],
    every_collective_gives_its_result,
    recorded_collectives_follow_each_run,
    collectives_on_two_streams_keep_their_order
);

on_ranks!(
    #[ignore = "needs MPI: cargo xtask test collectives"]
    mpi_losses: Host [2],
    a_rank_that_never_joins_is_a_timeout,
    a_rank_that_stalls_fails_the_download_behind_it
);

on_ranks!(
    #[ignore = "needs an NVIDIA GPU and NCCL"]
    nccl: Nccl [2],
    every_collective_gives_its_result,
    recorded_collectives_follow_each_run,
    collectives_on_two_streams_keep_their_order,
    a_rank_that_never_joins_is_a_timeout,
    a_rank_that_stalls_fails_the_download_behind_it,
    a_killed_rank_is_reported
);
