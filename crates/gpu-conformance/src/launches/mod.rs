//! Grids, limits, occupancy and launch options.

use gpu_core::ErrorKind::{InvalidLaunch, Unsupported};
use gpu_core::{CachePreference, Device, Grid, Kernel, LaunchExtension, LaunchOptions, Result};

use crate::Ability;
use crate::fixture::{assert_same, fails, module};

cases! {
    __launches_cases;
    Shared every_thread_of_a_grid_runs_once,
    Shared largest_block_that_a_kernel_reports_runs,
    Shared empty_grid_does_nothing,
    Shared grid_beyond_a_limit_is_refused_with_the_limit,
    Shared launch_bounds_limit_the_block,
    Shared all_shared_memory_that_a_kernel_reports_can_be_used_and_no_more,
    Shared kernels_see_the_warp_size_that_the_device_reports,
    Shared occupancy_falls_as_blocks_grow_or_is_unsupported,
    Shared cache_preference_changes_no_result_or_is_unsupported,
    Shared cooperative_launch_runs_if_it_fits_or_is_unsupported,
    Shared option_of_another_backend_is_unsupported,
}

fn kernel(device: &Device, name: &str) -> Result<Kernel> {
    module(device, include_str!("kernels.cu"))?.kernel(name)
}

/// Launches `visit` or `bounded`, and checks that exactly `threads` threads ran, once each. A grid
/// with more than that must be one that is refused.
fn visit(kernel: &Kernel, grid: Grid, options: &LaunchOptions, threads: usize) -> Result<()> {
    let stream = kernel.device().stream()?;
    let mut visits = stream.zeros::<u32>(threads + 1)?;
    // SAFETY: each thread of a grid that runs has an element.
    let outcome = unsafe { stream.launch_with(kernel, grid, options, (&mut visits,)) };
    let mut expected = vec![u32::from(outcome.is_ok()); threads + 1];
    expected[threads] = 0;
    assert_same(&stream.download(&visits)?, &expected, format_args!("{grid:?}"));
    outcome
}

fn plain_visit(device: &Device, grid: Grid, threads: usize) -> Result<()> {
    visit(&kernel(device, "visit")?, grid, &LaunchOptions::new(), threads)
}

fn every_thread_of_a_grid_runs_once(device: &Device) -> Result<()> {
    plain_visit(device, Grid::new(1, 1), 1)?;
    plain_visit(device, Grid::covering(513), 768)?;
    plain_visit(device, Grid::tiling([10, 7], [4, 4]), 96)?;
    plain_visit(device, Grid::new([2, 3, 4], [5, 3, 2]), 720)
}

fn largest_block_that_a_kernel_reports_runs(device: &Device) -> Result<()> {
    let most = kernel(device, "visit")?.info().max_block_threads;
    assert!((256..=device.info().max_block_threads).contains(&most));
    plain_visit(device, Grid::new(1, most), most as usize)
}

fn empty_grid_does_nothing(device: &Device) -> Result<()> {
    [Grid::covering(0), Grid::new([4, 0], 32), Grid::new([1, 1, 0], 1)]
        .into_iter()
        .try_for_each(|grid| plain_visit(device, grid, 0))
}

fn grid_beyond_a_limit_is_refused_with_the_limit(device: &Device) -> Result<()> {
    let info = device.info();
    let most = u64::from(kernel(device, "visit")?.info().max_block_threads);
    let refused = |grid, limit: u64| {
        fails(plain_visit(device, grid, 0), InvalidLaunch, &["`visit`", &limit.to_string()]);
    };
    refused(Grid::new(1, most + 1), most);
    refused(Grid::new(1, [most, 2]), most);
    refused(Grid::new(1, [1u64 << 32, 1 << 32]), most);
    refused(Grid::new(1, [1, 0]), 0);
    refused(Grid::new(-1, 1), info.max_grid[0].into());
    for (axis, limit) in info.max_grid.map(u64::from).into_iter().enumerate() {
        // The second would be 1 if it were cut to 32 bits.
        for count in [limit + 1, (1 << 32) + 1] {
            let mut blocks = [1; 3];
            blocks[axis] = count;
            refused(Grid::new(blocks, 1), limit);
        }
    }
    if u64::from(info.max_block[2]) < most {
        refused(Grid::new(1, [1, 1, info.max_block[2] + 1]), info.max_block[2].into());
    }
    if let Some(blocks) =
        Some(info.max_grid_threads / 256 + 1).filter(|&n| n <= info.max_grid[0].into())
    {
        refused(Grid::new(blocks, 256), info.max_grid_threads);
    }
    Ok(())
}

fn launch_bounds_limit_the_block(device: &Device) -> Result<()> {
    let (bounded, options) = (kernel(device, "bounded")?, LaunchOptions::new());
    assert_eq!(bounded.info().max_block_threads, 64);
    fails(visit(&bounded, Grid::new(1, 65), &options, 65), InvalidLaunch, &["65", "64"]);
    visit(&bounded, Grid::new(1, 64), &options, 64)
}

fn all_shared_memory_that_a_kernel_reports_can_be_used_and_no_more(device: &Device) -> Result<()> {
    let (stream, relay) = (device.stream()?, kernel(device, "relay")?);
    let most = relay.info().max_dynamic_shared_memory;
    assert!(most >= device.info().max_shared_memory - 4096, "{:?}", relay.info());
    let mut out = stream.zeros::<u32>(1)?;
    let mut run = |bytes: usize| {
        let grid = Grid::new(1, 2).shared_memory(bytes);
        // SAFETY: it touches the last byte that the grid asks for, and one element.
        unsafe { stream.launch(&relay, grid, (&mut out, bytes as u32 - 1))? };
        stream.download(&out)
    };
    assert_eq!((run(2)?, run(most as usize)?), (vec![7], vec![7]));
    fails(run(most as usize + 1), InvalidLaunch, &["shared memory", &most.to_string()]);
    fails(run((1 << 32) + 2), InvalidLaunch, &["shared memory"]);
    Ok(())
}

fn kernels_see_the_warp_size_that_the_device_reports(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let mut out = stream.zeros::<u32>(1)?;
    // SAFETY: one thread writes one element.
    unsafe { stream.launch(&kernel(device, "width")?, Grid::new(1, 1), (&mut out,))? };
    assert_eq!(stream.download(&out)?, [device.info().warp_size]);
    Ok(())
}

fn occupancy_falls_as_blocks_grow_or_is_unsupported(device: &Device) -> Result<()> {
    let relay = kernel(device, "relay")?;
    let (threads, shared) =
        (relay.info().max_block_threads, relay.info().max_dynamic_shared_memory);
    for (threads, shared) in [(0, 0), (threads + 1, 0), (64, shared + 1)] {
        assert_eq!(relay.occupancy(threads, shared)?, 0);
    }
    let Some(small) = Ability::Occupancy.unless_unsupported(relay.occupancy(64, 0)) else {
        fails(relay.suggested_block_threads(0), Unsupported, &[]);
        return Ok(());
    };
    for larger in [relay.occupancy(threads, 0)?, relay.occupancy(64, shared)?] {
        assert!((1..=small).contains(&larger), "{larger} large blocks, but {small} small ones");
    }
    let suggested = relay.suggested_block_threads(0)?;
    assert!((1..=threads).contains(&suggested) && suggested % device.info().warp_size == 0);
    Ok(())
}

fn cache_preference_changes_no_result_or_is_unsupported(device: &Device) -> Result<()> {
    let kernel = kernel(device, "visit")?;
    for preference in [
        CachePreference::Shared,
        CachePreference::L1,
        CachePreference::Equal,
        CachePreference::None,
    ] {
        Ability::CachePreference.unless_unsupported(kernel.set_cache_preference(preference));
        visit(&kernel, Grid::new(2, 8), &LaunchOptions::new(), 16)?;
    }
    Ok(())
}

fn cooperative_launch_runs_if_it_fits_or_is_unsupported(device: &Device) -> Result<()> {
    let (kernel, options) = (kernel(device, "visit")?, LaunchOptions::new().cooperative());
    let blocks = device.info().processors.min(2) as usize;
    let outcome = visit(&kernel, Grid::new(blocks, 64), &options, blocks * 64);
    if !device.info().cooperative_launch {
        Ability::CooperativeLaunch.assert_optional();
        fails(outcome, Unsupported, &["cooperative"]);
        return Ok(());
    }
    outcome?;
    fails(visit(&kernel, Grid::new(1 << 20, 1), &options, 1 << 20), InvalidLaunch, &[]);
    Ok(())
}

fn option_of_another_backend_is_unsupported(device: &Device) -> Result<()> {
    #[derive(Debug)]
    struct Foreign;
    impl LaunchExtension for Foreign {}
    let options = LaunchOptions::new().with(Foreign);
    fails(visit(&kernel(device, "visit")?, Grid::new(1, 1), &options, 1), Unsupported, &[]);
    Ok(())
}
