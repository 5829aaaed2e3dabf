//! The default model against transformers. `tests/reference/generate.py` writes `trained.json`.

use gpu_generate::{Config, Vocabulary};
use serde::Deserialize;

use crate::command::{command, outcome};
use crate::model::{GREEDY, generate};

#[derive(Deserialize)]
struct Expected {
    model: String,
    prompt: String,
    answer: String,
    /// For each token of the answer, the likeliest ones with their logits in `f32`.
    logits: Vec<Vec<(usize, f32)>>,
    /// How far transformers' own logits in `bf16` are from those.
    error: f32,
}

#[test]
#[ignore = "downloads the model"]
fn logits_and_greedy_text_are_those_of_transformers() -> anyhow::Result<()> {
    let expected: Expected = serde_json::from_str(include_str!("trained.json"))?;
    let mut command = command(expected.model.as_ref());
    let (answer, _) = outcome(command.args(["--temperature=0", &expected.prompt])).unwrap();
    assert_eq!(answer, expected.answer + "\n");

    let (folder, device) =
        (gpu_generate::locate(expected.model.as_ref())?, streamexec::device("host")?);
    let mut model = gpu_generate::load(&folder, Config::read(&folder)?, &device, GREEDY)?;
    let prompt = Vocabulary::read(&folder)?.encode(&expected.prompt, false)?;
    let (_, found) = generate(&mut *model, &prompt, expected.logits.len());
    for (found, likeliest) in found.iter().zip(expected.logits) {
        for (token, logit) in likeliest {
            assert!(
                (found[token] - logit).abs() <= expected.error,
                "{}, not {logit}",
                found[token]
            );
        }
    }
    Ok(())
}
