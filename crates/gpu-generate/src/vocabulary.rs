//! Turns a prompt into tokens, and tokens into text.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Error, Result};
use minijinja::{Environment, ErrorKind, context};
use serde_json::Value;
use streamexec_model_kit::text_files;
use tokenizers::Tokenizer;

/// A model's tokenizer, chat template and end-of-text tokens.
#[derive(Debug)]
pub struct Vocabulary {
    tokenizer: Tokenizer,
    /// `tokenizer_config.json`, or null.
    settings: Value,
    template: Option<String>,
    ends: Vec<u64>,
}

impl Vocabulary {
    /// Reads the files in a model's folder. Only `tokenizer.json` is required.
    pub fn read(folder: &Path) -> Result<Self> {
        let present = |name| Some(folder.join(name)).filter(|path| path.exists());
        let json = |name| present(name).map_or(Ok(Value::Null), |path| text_files::json(&path));
        let (tokenizer, settings) =
            (text_files::tokenizer(folder)?, json("tokenizer_config.json")?);
        // The template has a file of its own, or is a setting, or is one of several named ones.
        let stated = &settings["chat_template"];
        let named = stated.as_array().and_then(|all| all.iter().find(|it| it["name"] == "default"));
        let template = match present("chat_template.jinja") {
            Some(path) => Some(text_files::read(&path)?),
            None => named.map_or(stated, |it| &it["template"]).as_str().map(String::from),
        };
        let mut ends = Vec::new();
        for file in [json("config.json")?, json("generation_config.json")?] {
            let ids = &file["eos_token_id"];
            ends.extend(
                ids.as_array().into_iter().flatten().chain([ids]).filter_map(Value::as_u64),
            );
        }
        Ok(Self { tokenizer, settings, template, ends })
    }

    /// The tokens of a text that is to be continued if `is_raw`, and otherwise of a user's message
    /// in the chat template.
    pub fn encode(&self, text: &str, is_raw: bool) -> Result<Vec<u32>> {
        // A template places the special tokens itself.
        let text = if is_raw { text.into() } else { self.chat(text)? };
        let encoding = self.tokenizer.encode_fast(text, is_raw).map_err(Error::from_boxed)?;
        Ok(encoding.get_ids().into())
    }

    /// Renders the template with the settings and functions that transformers gives it.
    fn chat(&self, message: &str) -> Result<String> {
        let template = self.template.as_deref();
        let template = template.context("the model has no chat template; --raw needs none")?;
        let mut jinja = Environment::new();
        jinja.set_trim_blocks(true);
        jinja.set_lstrip_blocks(true);
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", |message: String| {
            Err::<(), _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        jinja.add_function("strftime_now", |format: String| {
            let mut date = String::new();
            write!(date, "{}", chrono::Local::now().format(&format))?;
            Ok::<_, minijinja::Error>(date)
        });
        let special = |key| {
            let token = &self.settings[key];
            token.as_str().or(token["content"].as_str()).unwrap_or_default()
        };
        let variables = context! {
            messages => [context! { role => "user", content => message }],
            add_generation_prompt => true,
            tools => (),
            bos_token => special("bos_token"),
            eos_token => special("eos_token"),
        };
        // Python's Jinja reads every line end as a newline.
        let chat = jinja.render_str(&template.replace("\r\n", "\n"), variables);
        chat.context("cannot render the model's chat template")
    }

    /// Whether the model ends its answer with this token.
    pub fn is_end(&self, token: u32) -> bool {
        self.ends.contains(&token.into())
    }

    /// Returns a function from each token to the text that it completes. A character that is split
    /// between tokens comes whole, with the last of them. `continued` is the text before the first
    /// token, which decides whether that starts with a space.
    pub fn decoder(
        &self,
        continued: &[u32],
    ) -> Result<impl FnMut(u32) -> Result<String> + use<'_>> {
        let mut stream = self.tokenizer.decode_stream(true);
        let mut decode =
            move |token| Ok(stream.step(token).map_err(Error::from_boxed)?.unwrap_or_default());
        continued.iter().try_for_each(|&token| decode(token).map(drop))?;
        Ok(decode)
    }
}
