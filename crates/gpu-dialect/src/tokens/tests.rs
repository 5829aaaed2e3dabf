use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn code(source: &str) -> String {
    let (tokens, _) = Tokens::split(source.as_bytes());
    let texts: Vec<_> =
        (0..tokens.len()).map(|at| String::from_utf8_lossy(tokens.text(at))).collect();
    texts.join("|")
}

fn header_names(source: &str) -> Vec<Option<&str>> {
    directives(source.as_bytes()).flat_map(|line| line.header_names().collect::<Vec<_>>()).collect()
}

#[test]
fn comments_and_literals_hide_what_is_in_them() {
    assert_eq!(code("a /* b */ c // d \\\r\n e\nf"), "a|c|f");
    assert_eq!(code(r#"'"' "\" //" R"x()" /*)x" 1'000"#), r#"'"'|"\" //"|R"x()" /*)x"|1'000"#);
    assert_eq!(code("k<<<a::b>>>(p->x)"), "k|<<<|a|::|b|>|>|>|(|p|->|x|)");
}

#[test]
fn a_directive_ends_with_its_last_joined_line() {
    assert_eq!(code("\u{feff}#define A \\ \r\n b /*\n*/ c\nd # e\r#error don't\nf"), "d|#|e|f");
}

#[test]
fn header_names_are_read_as_a_preprocessor_reads_them() {
    let source = "/**/ # /**/ include <it's//a.h>\n#include \"b\\\"\n#include NAME\n\
                  #if defined(__has_include) && __has_include (<c.h>)\n\"\\\n#include <no.h>\"";
    assert_eq!(header_names(source), [Some("it's//a.h"), Some("b\\"), None, Some("c.h")]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn tokens_of_any_text_are_in_order_and_not_empty(text in r#"([ \n\r\\/*"'#<>(){Ru1é]|include){0,60}"#) {
        let (tokens, _) = Tokens::split(text.as_bytes());
        for at in 0..tokens.len() {
            prop_assert!(!tokens.span(at).is_empty() && tokens.span(at).end <= tokens.span(at + 1).start);
            prop_assert!(text.get(tokens.span(at)).is_some() && tokens.skip_nested(at) > at);
        }
    }
}
