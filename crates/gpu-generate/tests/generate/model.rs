//! The kernels' results, on the default device.

use gpu_generate::{Config, Model, Settings};
use safetensors::Dtype;
use streamexec::{Device, ErrorKind};

use crate::reference;
use crate::tiny::{CONTEXT, EVEN, ODD, Shape, Tiny, WORDS};

pub const GREEDY: Settings =
    Settings { capacity: CONTEXT, temperature: 0.0, top_p: 1.0, seed: 0, uses_graph: true };

fn load(tiny: &Tiny, device: &Device, settings: Settings) -> anyhow::Result<Box<dyn Model>> {
    gpu_generate::load(tiny.path(), Config::read(tiny.path())?, device, settings)
}

fn on_default_device(tiny: &Tiny, settings: Settings) -> Box<dyn Model> {
    load(tiny, &streamexec::default_device().unwrap(), settings).unwrap()
}

fn prompt(len: u32) -> Vec<u32> {
    (0..len).map(|at| (at * at * 7 + 3) % WORDS as u32).collect()
}

/// The tokens that follow the prompt, and the logits that each was chosen from.
pub fn generate(model: &mut dyn Model, prompt: &[u32], count: usize) -> (Vec<u32>, Vec<Vec<f32>>) {
    let next = |step| {
        let token = if step == 0 { model.prefill(prompt) } else { model.step() };
        (token.unwrap().read().unwrap()[0], model.logits().unwrap())
    };
    (0..count).map(next).unzip()
}

fn check_logits(tiny: &Tiny, model: &mut dyn Model, len: u32, count: usize, tolerance: f64) {
    let (tokens, found) = generate(model, &prompt(len), count);
    let expected = reference::logits(tiny, &[&prompt(len), &tokens[..count - 1]].concat());
    for (step, (found, expected)) in found.iter().zip(&expected[len as usize - 1..]).enumerate() {
        for (&own, expected) in found.iter().zip(expected) {
            assert!(
                (f64::from(own) - expected).abs() < tolerance,
                "step {step}: {own}, not {expected}"
            );
            assert!(own <= found[tokens[step] as usize], "step {step} is not greedy");
        }
    }
}

#[test]
fn logits_are_the_references_in_each_element_type() {
    for (shape, dtype, shards, tolerance) in
        [(EVEN, Dtype::BF16, 1, 0.08), (EVEN, Dtype::F32, 3, 1e-4), (ODD, Dtype::F16, 2, 0.01)]
    {
        let tiny = Tiny::new(shape, dtype, shards);
        let mut model = on_default_device(&tiny, GREEDY);
        // The second text starts afresh, on a shorter cache.
        check_logits(&tiny, &mut *model, 11, 6, tolerance);
        check_logits(&tiny, &mut *model, 1, 4, tolerance);
    }
}

#[test]
fn a_long_prompt_goes_in_chunks_and_is_attended_to_in_parts() {
    // With heads this wide, one block of a GPU takes at most 256 keys.
    let tiny = Tiny::new(Shape { head: 128, ..EVEN }, Dtype::F32, 1);
    check_logits(&tiny, &mut *on_default_device(&tiny, GREEDY), 530, 3, 1e-3);
}

#[test]
fn a_replayed_graph_gives_what_single_launches_give() {
    let tiny = Tiny::new(EVEN, Dtype::BF16, 1);
    let [replayed, launched] = [true, false].map(|uses_graph| {
        let settings = Settings { uses_graph, temperature: 1.0, ..GREEDY };
        generate(&mut *on_default_device(&tiny, settings), &prompt(3), 12)
    });
    assert_eq!(replayed, launched);
}

#[cfg(target_os = "linux")]
#[test]
fn the_kernels_pass_the_checks_and_give_the_same_tokens_there() {
    let checking = streamexec::host::HostOptions::new().check(true).open().unwrap();
    for (shape, dtype) in [(EVEN, Dtype::BF16), (ODD, Dtype::F16)] {
        let tiny = Tiny::new(shape, dtype, 1);
        for settings in [GREEDY, Settings { temperature: 0.8, top_p: 0.7, ..GREEDY }] {
            let models =
                [load(&tiny, &checking, settings).unwrap(), on_default_device(&tiny, settings)];
            let [checked, plain] = models.map(|mut it| generate(&mut *it, &prompt(5), 12).0);
            assert_eq!(checked, plain);
        }
    }
}

#[test]
fn samples_follow_the_softmax_of_the_likeliest_tokens() {
    const DRAWS: usize = 600;
    let (tiny, temperature, top_p) = (Tiny::new(EVEN, Dtype::F32, 1), 0.4, 0.6);
    let mut model = on_default_device(&tiny, Settings { temperature, top_p, ..GREEDY });
    let logits = &reference::logits(&tiny, &[9])[0];
    let all = reference::softmax(logits.iter().map(|it| it / f64::from(temperature)));
    let is_kept = |own: f64| all.iter().filter(|&&it| it > own).sum::<f64>() < top_p.into();
    let kept: Vec<_> = all.iter().map(|&own| if is_kept(own) { own } else { 0.0 }).collect();
    assert!((3..50).contains(&kept.iter().filter(|&&it| it > 0.0).count()));

    let mut counts = [0.0; WORDS];
    for _ in 0..DRAWS {
        counts[model.prefill(&[9]).unwrap().read().unwrap()[0] as usize] += 1.0;
    }
    for (count, share) in counts.iter().zip(&kept) {
        let expected = share / kept.iter().sum::<f64>() * DRAWS as f64;
        assert!((count - expected).abs() <= 4.0 * expected.sqrt(), "{count}, not {expected}");
    }
}

#[test]
fn work_outside_the_cache_or_the_vocabulary_is_refused() {
    let tiny = Tiny::new(EVEN, Dtype::BF16, 1);
    let mut model = on_default_device(&tiny, Settings { capacity: 4, ..GREEDY });
    let message = |outcome: anyhow::Result<_>| outcome.map(drop).unwrap_err().to_string();
    assert!(message(model.step()).contains("needs a prompt"));
    assert!(message(model.prefill(&[])).contains("no tokens"));
    assert!(message(model.prefill(&[WORDS as u32])).contains("token 257"));
    assert!(message(model.prefill(&prompt(5))).contains("cannot hold 5 tokens"));
    generate(&mut *model, &prompt(3), 2);
    assert!(message(model.step()).contains("cannot hold 5 tokens"));
}

#[test]
fn too_little_memory_is_named_with_the_size_of_the_weights() {
    let device = streamexec::host::HostOptions::new().open().unwrap();
    device.set_memory_limit(Some(10_000));
    let error = load(&Tiny::new(EVEN, Dtype::BF16, 1), &device, GREEDY).map(drop).unwrap_err();
    assert!(error.to_string().contains("MiB of weights"), "{error}");
    assert_eq!(error.downcast_ref::<streamexec::Error>().unwrap().kind(), ErrorKind::OutOfMemory);
}
