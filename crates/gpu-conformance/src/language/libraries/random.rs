//! `curand_kernel.h`.

use gpu_core::{Device, Grid, Result};

use super::run;

const RANDOM: &str = include_str!("random.cu");

/// What each kernel wrote on an H100, compiled by nvcc 13.0 with cuRAND's own header.
#[rustfmt::skip]
const EXPECTED: [(&str, [f64; 20]); 3] = [
    ("xorwow", [
        3179217846.0, 2529613805.0, 0.4906177, 0.9114297, -0.41162,
        1.7733842, 0.8170157, 2.8411391, 1.1821164, 4148910866.0,
        3466840749.0, 994084845.0, 0.4469514, 0.5990101, -0.2527307,
        -0.8903563, -1.9437736, 0.9482676, 1.1660921, 3941885120.0,
    ]),
    ("philox", [
        1713891541.0, 3316708585.0, 0.8096908, 0.0312365, 0.27162,
        0.6647499, -0.2267681, 1.5351584, 1.4919876, 1330613959.0,
        3195243303.0, 3081494319.0, 0.3233591, 0.0807367, 0.4169745,
        2.2074299, 0.4578121, 1.3913355, 2.1315033, 1054883542.0,
    ]),
    ("philox_by_fours", [
        2126179728.0, 737597871.0, 1336687403.0, 967634028.0, 0.8873466,
        0.3469879, -0.8289291, -1.098452, 0.4736586, 0.3884422,
        967634028.0, 3811124719.0, 3650029248.0, 3298120932.0, 0.3469879,
        0.5422646, -0.0161389, 1.1271112, 0.1423358, 0.377597,
    ]),
];

pub(in crate::language) fn a_seed_gives_curands_numbers(device: &Device) -> Result<()> {
    for (name, expected) in EXPECTED {
        // SAFETY: each of the two threads writes its own ten numbers.
        let found = unsafe { run(device, (RANDOM, name), Grid::new(1, 2), &[0.0f64; 20])? };
        for (at, (found, expected)) in found.into_iter().zip(expected).enumerate() {
            // cuRAND's normal values come from the GPU's approximate sine.
            assert!(
                (found - expected).abs() < 5e-6,
                "number {at} of {name} is {found}, not {expected}"
            );
        }
    }
    Ok(())
}
