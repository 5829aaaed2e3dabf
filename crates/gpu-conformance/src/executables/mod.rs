//! The rules of executables.

mod control;
mod donation;
mod programs;
mod runs;
mod signatures;

use gpu_core::{Device, Grid, Result, Stream};
use gpu_exec::{Alias, Array, Recorded, Recorder, Value};

use crate::fixture::Add;

cases! {
    __executables_cases;
    Shared signatures::arguments_and_results_are_trees_of_shapes,
    Shared signatures::aliases_are_validated_when_the_executable_is_built,
    Shared signatures::program_that_could_not_run_soundly_is_not_built,
    Shared signatures::fingerprint_changes_with_any_kernel_shape_or_alias,
    Shared donation::donated_leaf_that_is_aliased_becomes_the_output,
    Shared donation::borrowed_leaf_that_may_alias_is_copied_first,
    Shared donation::wrong_arguments_are_refused_before_any_work_and_come_back,
    Isolated donation::run_that_lacks_memory_hands_back_and_leaks_nothing,
    Isolated donation::donated_leaf_with_no_alias_is_freed_once_the_run_has_passed,
    Shared runs::tuple_tables_are_written_on_the_transfer_stream_before_the_run,
    Shared runs::pinned_input_is_prefetched_and_the_program_gets_that_address,
    Shared runs::profile_times_the_run_and_each_step,
    Shared runs::run_is_ordered_with_other_work_on_its_arrays,
    Isolated runs::run_does_not_wait_and_outlives_its_executable,
    Shared runs::threads_run_one_executable_at_once,
    Shared control::loop_repeats_while_its_flag_holds_and_stops_at_its_bound,
    Shared control::branch_takes_one_arm_within_nested_loops_and_in_a_capture,
    Shared control::wrong_flag_or_body_is_refused_and_records_nothing,
    Shared programs::independent_chains_stay_independent_in_a_small_arena,
    Shared programs::fills_of_every_width_reach_only_their_range,
    Shared programs::random_programs_give_the_results_of_plain_launches,
}

/// Records `to = from + value`. The two are the same or do not overlap, and `value` is a `u32`.
fn add<'a>(
    recorder: &mut Recorder,
    kernel: &Add,
    (to, from): (Value<u32>, Value<u32>),
    value: impl gpu_core::Arg<'a>,
) -> Result<()> {
    assert_eq!(to.len(), from.len());
    let args = (to.write(), from, value, to.len() as u32);
    // SAFETY: each of the first `len` threads reads one element and writes one.
    unsafe { recorder.launch(&kernel.0, Grid::covering(to.len()), args) }
}

/// `(state, value)` gives `state + value`, by way of a temporary. `value` is at most 100.
fn step(device: &Device, len: usize, aliases: &[Alias]) -> Result<Recorded> {
    let (mut recorder, kernel) = (Recorder::new(device), Add::on(device)?);
    let (state, value) = (recorder.input([len]), recorder.scalar(0u32..=100));
    let (between, next) = (recorder.array([len]), recorder.array([len]));
    add(&mut recorder, &kernel, (between, state), value)?;
    recorder.copy(next, between)?;
    recorder.finish((state, value), next, aliases)
}

fn array(stream: &Stream, elements: &[u32]) -> Result<Array> {
    stream.upload(elements).map(Array::from)
}

fn contents(stream: &Stream, array: &Array) -> Result<Vec<u32>> {
    stream.download(array.read()?)
}
