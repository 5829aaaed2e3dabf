//! Random numbers.

use gpu_core::bytemuck::cast_slice;
use gpu_core::{Device, Result, bf16, f16};
use gpu_math::Generator;

use crate::reference::Number;

/// The known answers that come with Random123, each after its key and the two halves of its counter.
pub fn philox_gives_its_published_vectors(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let (mut generator, mut out) = (Generator::new(&stream, 0)?, stream.alloc(4)?);
    for ([key, high, low], answer) in [
        ([0; 3], [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]),
        ([u64::MAX; 3], [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]),
        (
            [0x299f31d0_a4093822, 0x03707344_13198a2e, 0x85a308d3_243f6a88],
            [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
        ),
    ] {
        generator.seek(&stream, key, high, low)?;
        generator.bits(&stream, &mut out)?;
        assert_eq!(stream.download(&out)?, answer);
    }
    Ok(())
}

/// Uniform numbers and then normal ones, each drawn in pieces at an odd address.
fn drawn<T: Number>(device: &Device, pieces: &[usize]) -> Result<[Vec<T>; 2]> {
    let stream = device.stream()?;
    let (mut generator, mut all) = (Generator::new(&stream, 2026)?, [Vec::new(), Vec::new()]);
    for (kind, all) in all.iter_mut().enumerate() {
        for &len in pieces {
            let (skip, mut out) = (pieces.len() - 1, stream.alloc::<T>(len + pieces.len() - 1)?);
            match kind {
                0 => generator.uniform(&stream, out.slice_mut(skip..)?)?,
                _ => generator.normal(&stream, out.slice_mut(skip..)?, 1.0, 2.0)?,
            }
            all.extend(stream.download(out.slice(skip..)?)?);
        }
    }
    Ok(all)
}

pub fn seed_gives_the_same_bits_everywhere_and_in_any_pieces(device: &Device) -> Result<()> {
    fn check<T: Number>(device: &Device) -> Result<()> {
        let on_host = drawn::<T>(&gpu_host::new_device()?, &[20_001])?.concat();
        let here = drawn::<T>(device, &[4, 0, 12_000, 7_997])?.concat();
        assert!(cast_slice::<T, u8>(&on_host) == cast_slice::<T, u8>(&here), "{:?}", T::ELEMENT);
        Ok(())
    }
    check::<f16>(device)
        .and(check::<bf16>(device))
        .and(check::<f32>(device))
        .and(check::<f64>(device))
}

pub fn numbers_follow_their_distributions(device: &Device) -> Result<()> {
    fn check<T: Number>(device: &Device) -> Result<()> {
        const LEN: usize = 40_000;
        let [uniform, normal] = drawn::<T>(device, &[LEN])?
            .map(|it| it.into_iter().map(Into::into).collect::<Vec<f64>>());
        assert!(uniform.iter().all(|x| (0.0..1.0).contains(x)));
        let ranks = normal.iter().map(|x| 0.5 * libm::erfc((1.0 - x) / 8f64.sqrt())).collect();
        for mut ranks in [uniform, ranks] {
            // The Kolmogorov-Smirnov distance, whose bound is passed once in a thousand samples.
            ranks.sort_by(f64::total_cmp);
            let distance = ranks
                .iter()
                .enumerate()
                .map(|(i, x)| (x - i as f64 / LEN as f64).abs())
                .fold(0.0, f64::max);
            assert!(
                distance < 1.95 / (LEN as f64).sqrt() + T::ERRORS[0],
                "{:?}: {distance}",
                T::ELEMENT
            );
        }
        Ok(())
    }
    check::<bf16>(device).and(check::<f32>(device)).and(check::<f64>(device))?;

    // The kernel has its own logarithm and sine, which must be as good as the library's.
    let stream = device.stream()?;
    let [mut uniform, mut normal] = [(); 2].map(|()| stream.alloc::<f64>(2000).unwrap());
    Generator::new(&stream, 5)?.uniform(&stream, &mut uniform)?;
    Generator::new(&stream, 5)?.normal(&stream, &mut normal, 0.0, 1.0)?;
    for (u, found) in stream.download(&uniform)?.chunks(2).zip(stream.download(&normal)?.chunks(2))
    {
        let (radius, (sine, cosine)) =
            ((-2.0 * (1.0 - u[0]).ln()).sqrt(), (std::f64::consts::TAU * u[1]).sin_cos());
        assert!(
            (found[0] - radius * cosine).abs().max((found[1] - radius * sine).abs()) < 1e-14,
            "{u:?}: {found:?}"
        );
    }
    Ok(())
}
