//! Streams a language model's answer to standard output.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use gpu_generate::{Config, Model, Settings, Vocabulary};
use streamexec::Device;
use streamexec::host::HostOptions;
use streamexec_command_kit::report::causes;
use streamexec_command_kit::signals;

#[global_allocator]
static ALLOCATOR: signals::Allocator = signals::Allocator;

/// A prompt with more bytes than this for each token of the context is refused untokenised.
const MAX_TOKEN_BYTES: usize = 32;

/// Answers a prompt with a Llama-architecture language model
#[derive(Parser)]
#[command(version)]
struct Options {
    /// What to ask, or with --raw the text to continue [default, and for -: standard input]
    prompt: Option<String>,

    /// A folder with config.json, tokenizer.json and safetensors, or a name on Hugging Face's hub
    #[arg(long, value_name = "NAME|DIR", default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    model: PathBuf,

    /// Where to run [default: $STREAMEXEC_DEVICE, else the first GPU, else the CPU]
    #[arg(long, value_name = "host|cuda:N|hip:N")]
    device: Option<String>,

    /// Continue the text, with no chat template
    #[arg(long)]
    raw: bool,

    /// Stop after this many tokens
    #[arg(long, value_name = "N", default_value_t = 1024)]
    max_tokens: usize,

    /// Higher values give more varied text, and 0 always takes the likeliest token
    #[arg(long, value_name = "T", default_value_t = 0.6, allow_negative_numbers = true)]
    temperature: f32,

    /// Sample only from the likeliest tokens that together have this probability
    #[arg(long, value_name = "P", default_value_t = 0.9, allow_negative_numbers = true)]
    top_p: f32,

    /// Makes the sampling repeatable [default: random]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,

    /// Run on the CPU, and check every access of the kernels for bounds and races
    #[arg(long, conflicts_with = "device")]
    check: bool,
}

fn main() -> ExitCode {
    signals::install();
    let Err(error) = run(&Options::parse()) else { return ExitCode::SUCCESS };
    // A reader such as `head` closes the pipe once it has enough.
    if error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "error: {}", causes(&error));
    ExitCode::FAILURE
}

fn run(options: &Options) -> Result<()> {
    let &Options { temperature, top_p, raw, max_tokens, .. } = options;
    ensure!((0.0..f32::INFINITY).contains(&temperature), "--temperature must be 0 or more");
    ensure!(top_p > 0.0 && top_p <= 1.0, "--top-p must be above 0, and at most 1");
    let folder = gpu_generate::locate(&options.model)?;
    let config = Config::read(&folder)?;
    let (text, context) = (read_prompt(options, config.context)?, config.context);

    // Opening a GPU takes about as long as reading a large tokenizer.
    let (vocabulary, device) = std::thread::scope(|scope| {
        let device = scope.spawn(|| open_device(options));
        (
            Vocabulary::read(&folder),
            device.join().map_err(|_| anyhow!("opening the device panicked")),
        )
    });
    let (vocabulary, device) = (vocabulary?, device??);
    let prompt = vocabulary.encode(&text, raw)?;
    let len = prompt.len();
    ensure!(len > 0, "the prompt is empty");
    ensure!(
        len < context,
        "the prompt has {len} tokens, which leaves no room in the model's context of {context}"
    );
    let limit = max_tokens.min(context - len);
    let seed = options.seed.unwrap_or_else(|| RandomState::new().hash_one(()));
    let settings = Settings { capacity: len + limit, temperature, top_p, seed, uses_graph: true };

    // The prefill is included, because the portable matrix product is compiled on first use.
    let (mut model, started, first) = signals::while_compiling(&device.info().target, || {
        let (mut model, started) =
            (gpu_generate::load(&folder, config, &device, settings)?, Instant::now());
        let first = model.prefill(&prompt)?;
        anyhow::Ok((model, started, first))
    })?;
    let first = first.read()?[0];
    let (prefill, started) = (started.elapsed().as_secs_f64(), Instant::now());
    let count = answer(&mut *model, first, limit, &vocabulary, if raw { &prompt } else { &[] })?;
    let speed = count.saturating_sub(1) as f64 / started.elapsed().as_secs_f64();
    let end = match count {
        _ if len + count == context => ", until the context was full",
        _ if count == max_tokens => ", until --max-tokens",
        _ => "",
    };
    let (prefill, device) = (prefill * 1e3, device.info());
    let speeds = format!(
        "{len} prompt tokens in {prefill:.0} ms, then {count} tokens at {speed:.1} tokens/s"
    );
    Ok(writeln!(io::stderr(), "{speeds}{end}, on {device}")?)
}

fn open_device(options: &Options) -> streamexec::Result<Device> {
    match &options.device {
        Some(name) => streamexec::device(name),
        None if options.check => HostOptions::new().check(true).open(),
        None => streamexec::default_device(),
    }
}

fn read_prompt(options: &Options, context: usize) -> Result<String> {
    let (most, mut bytes) = (context * MAX_TOKEN_BYTES, Vec::new());
    let argument = options.prompt.as_ref().filter(|&text| text != "-");
    if argument.is_none() {
        let read = io::stdin().take(most as u64 + 1).read_to_end(&mut bytes);
        read.context("cannot read the prompt from standard input")?;
    }
    ensure!(
        argument.map_or(bytes.len(), String::len) <= most,
        "the prompt has over {most} bytes, too many for the model's context of {context} tokens"
    );
    if let Some(text) = argument {
        return Ok(text.clone());
    }
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_damaged, "the prompt is neither UTF-8, nor UTF-16 with a byte-order mark");
    let text = text.replace("\r\n", "\n");
    Ok(text.strip_suffix('\n').unwrap_or(&text).into())
}

/// Prints at most `limit` tokens from `token` on, and returns their number.
fn answer(
    model: &mut dyn Model,
    mut token: u32,
    limit: usize,
    vocabulary: &Vocabulary,
    continued: &[u32],
) -> Result<usize> {
    let (mut decode, mut out, mut count) = (vocabulary.decoder(continued)?, io::stdout().lock(), 0);
    let mut print = |text: &str| {
        out.write_all(text.as_bytes()).and_then(|()| out.flush()).context("cannot write the answer")
    };
    let mut queued = std::collections::VecDeque::new();
    while count < limit && !vocabulary.is_end(token) {
        count += 1;
        print(&decode(token)?)?;
        // The device has the next step queued behind the one that the host waits for.
        while queued.len() < 2.min(limit - count) {
            queued.push_back(model.step()?);
        }
        if let Some(next) = queued.pop_front() {
            token = next.read()?[0];
        }
    }
    print("\n")?;
    Ok(count)
}
