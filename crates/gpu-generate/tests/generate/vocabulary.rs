//! Text to tokens, and back.

use gpu_generate::Vocabulary;
use safetensors::Dtype;
use serde_json::json;

use crate::tiny::{EVEN, Tiny};

fn tokens(text: &str) -> Vec<u32> {
    text.bytes().map(u32::from).collect()
}

#[test]
fn a_character_that_is_split_between_tokens_comes_whole() {
    let vocabulary = Vocabulary::read(Tiny::new(EVEN, Dtype::BF16, 1).path()).unwrap();
    let mut decode = vocabulary.decoder(&tokens("é")).unwrap();
    let pieces: Vec<_> = tokens("a🦀b").into_iter().map(|it| decode(it).unwrap()).collect();
    assert_eq!(pieces, ["a", "", "", "", "🦀", "b"]);
}

#[test]
fn a_message_stays_text_in_the_template_wherever_that_is_kept() {
    let tiny = Tiny::new(EVEN, Dtype::BF16, 1);
    let encode = |is_raw| Vocabulary::read(tiny.path()).unwrap().encode("{{ 1 }}<b>", is_raw);
    assert_eq!(encode(true).unwrap(), tokens("{{ 1 }}<b>"));
    assert_eq!(encode(false).unwrap(), [vec![256], tokens("[{{ 1 }}<b>]")].concat());

    let named =
        json!([{"name": "tools", "template": "no"}, {"name": "default", "template": "yes"}]);
    tiny.write("tokenizer_config.json", json!({"chat_template": named}));
    assert_eq!(encode(false).unwrap(), tokens("yes"));
    tiny.write("tokenizer_config.json", "{}");
    assert!(encode(false).unwrap_err().to_string().contains("--raw"));
    tiny.write(
        "chat_template.jinja",
        "\u{feff}{% if true %}\r\n{{ messages[0].role.upper() }}\r\n!{% endif %}",
    );
    assert_eq!(encode(false).unwrap(), tokens("USER\n!"));
}
