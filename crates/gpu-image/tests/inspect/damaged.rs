//! Files that are cut short, changed, foreign or built to exhaust the reader.

use gpu_image::{Error, inspect};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::{fixture, fixtures};

#[test]
fn every_truncation_of_a_binary_is_refused() {
    for (name, bytes) in fixtures(&[".cubin", ".fatbin", ".hsaco", ".bundle"]) {
        for len in 0..bytes.len() {
            assert!(inspect(&bytes[..len]).is_err(), "{name} cut to {len}");
        }
    }
}

#[test]
fn ptx_cut_inside_a_kernel_is_refused() {
    let text = String::from_utf8(fixture("11.8-sm_90.ptx")).unwrap();
    assert_eq!(text.matches(".visible .entry").count(), 3);
    for (start, _) in text.match_indices(".visible .entry") {
        for len in start + 1..=start + text[start..].find("\n}").unwrap() + 1 {
            assert!(inspect(&text.as_bytes()[..len]).is_err(), "cut to {len}");
        }
    }
}

#[test]
fn damage_inside_a_container_is_refused() {
    for name in ["none.fatbin", "plain.bundle"] {
        let mut bytes = fixture(name);
        let elf = bytes.windows(4).position(|window| window == b"\x7fELF").unwrap();
        // Moves the section table far past the end.
        bytes[elf + 43] = 1;
        assert!(inspect(&bytes).unwrap_err().to_string().contains("section table"), "{name}");
    }
}

#[test]
fn foreign_files_are_named() {
    let mut host_library = fixture("13.5-sm_90.cubin");
    host_library[18] = 62;
    for (bytes, words) in [
        (&b""[..], "empty"),
        (b"__global__ void k() {}", "text"),
        (b"BC\xc0\xde", "bitcode"),
        (&host_library, "another processor"),
        (&[0xff; 99], "unknown"),
    ] {
        let error = inspect(bytes).unwrap_err();
        assert!(
            matches!(error, Error::Foreign { .. }) && error.to_string().contains(words),
            "{error}"
        );
    }
}

#[test]
fn changed_bytes_give_an_answer_and_never_a_panic() {
    let config = Config {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let byte = prop_oneof![any::<u8>(), Just(0), Just(0xff), Just(0x80)];
    let edits = prop::collection::vec((any::<Index>(), 0..3, byte, 1..9usize), 1..5);
    for (name, original) in fixtures(&[".ptx", ".cubin", ".fatbin", ".hsaco", ".bundle"]) {
        let refused = std::cell::Cell::new(0);
        let outcome = TestRunner::new(config.clone()).run(&edits, |edits| {
            let mut bytes = original.clone();
            for (place, zone, byte, run) in edits {
                // Headers and tables lie at the two ends.
                let at = match zone {
                    0 => place.index(160),
                    1 => bytes.len() - 1 - place.index(1900),
                    _ => place.index(bytes.len()),
                };
                bytes[at..].iter_mut().take(run).for_each(|old| *old = byte);
            }
            refused.set(refused.get() + u32::from(inspect(&bytes).is_err()));
            Ok(())
        });
        assert!(outcome.is_ok() && refused.get() > 0, "{name}: {outcome:?}");
    }
}

#[test]
fn claim_to_unpack_to_a_terabyte_is_refused() {
    let mut bytes = fixture("v3.bundle");
    bytes[16..24].copy_from_slice(&(1u64 << 40).to_le_bytes());
    assert!(matches!(inspect(&bytes), Err(Error::Unsupported { .. })));
}

#[test]
#[cfg(feature = "decompress")]
fn code_that_unpacks_to_another_length_than_announced_is_refused() {
    for (name, length_at) in [("v3.bundle", 16), ("speed.fatbin", 72), ("size.fatbin", 72)] {
        for change in [-1, 1] {
            let mut bytes = fixture(name);
            bytes[length_at] = bytes[length_at].wrapping_add_signed(change);
            assert!(matches!(inspect(&bytes), Err(Error::Damaged { .. })), "{name} {change}");
        }
    }
}

#[test]
fn bundle_that_lists_the_same_bytes_over_and_over_is_refused() {
    let (count, len) = (1000u64, 1u64 << 20);
    let entry = [0, len, 0].map(u64::to_le_bytes).concat();
    let mut bytes =
        [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &count.to_le_bytes(), &entry.repeat(1000)].concat();
    bytes.resize(len as usize, 0);
    assert!(matches!(inspect(&bytes), Err(Error::Unsupported { .. })));
}

#[test]
fn deep_nesting_does_not_exhaust_the_stack() {
    let (open, close) = ("{".repeat(200_000), "}".repeat(200_000));
    let text = format!(".version 8.0 .target sm_80 .entry k() {open}{close}");
    assert_eq!(inspect(text.as_bytes()).unwrap().images[0].kernels.len(), 1);
}
