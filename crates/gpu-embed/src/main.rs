//! Writes one embedding for each line of a text file.

mod output;

use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{SyncSender, sync_channel};

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use gpu_embed::{Batch, Encoder, Lines, MAX_TOKENS, Tokenizer};
use indicatif::{ProgressBar, ProgressStyle};
use output::Output;
use streamexec_command_kit::report::causes;
use streamexec_command_kit::signals;

#[global_allocator]
static ALLOCATOR: signals::Allocator = signals::Allocator;

/// Lines are tokenised in chunks, which end at this many lines or at about this many bytes.
const CHUNK_LINES: usize = 1024;
const CHUNK_BYTES: usize = 1 << 20;

/// Writes a normalised f32 sentence embedding for each line, with all-MiniLM-L6-v2
#[derive(Parser)]
#[command(version)]
struct Options {
    /// Text in UTF-8, UTF-16 or Latin-1; a line's first 256 tokens count
    input: PathBuf,

    /// The array to write, with a row for each line
    #[arg(short, long, value_name = "OUT.npy")]
    output: PathBuf,

    /// A folder with config.json, tokenizer.json and model.safetensors [default: downloaded]
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,

    /// Where to run [default: $STREAMEXEC_DEVICE, else the first GPU, else the CPU]
    #[arg(long, value_name = "host|cuda:N|hip:N")]
    device: Option<String>,

    /// Compute in f32 on NVIDIA GPUs too, without tensor cores
    #[arg(long)]
    portable: bool,
}

fn main() -> ExitCode {
    signals::install();
    let Err(error) = run(&Options::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {}", causes(&error));
    ExitCode::FAILURE
}

fn run(options: &Options) -> Result<()> {
    let cannot_read = || format!("cannot read {}", options.input.display());
    let input = File::open(&options.input).with_context(cannot_read)?;
    let cannot_write = || format!("cannot write {}", options.output.display());
    let output = Output::create(&options.output, &options.input).with_context(cannot_write)?;
    let folder = options.model.clone().map_or_else(gpu_embed::download, Ok)?;
    let style = ProgressStyle::with_template("{wide_bar} {percent}% {eta}")?;
    let bar = ProgressBar::new(input.metadata()?.len()).with_style(style);
    let lines = Lines::new(bar.wrap_read(input)).with_context(cannot_read)?;

    std::thread::scope(|scope| {
        // Tokenising overlaps first with opening the device, and then with the device's work.
        let (sender, sentences) = sync_channel(2);
        let lines = lines.map(|line| line.with_context(cannot_read));
        let reader = scope.spawn(|| tokenise(&Tokenizer::read(&folder)?, lines, sender));

        let device = options
            .device
            .as_deref()
            .map_or_else(streamexec::default_device, streamexec::device)?;
        let load = || Encoder::load(&folder, &device, options.portable);
        let mut encoder = signals::while_compiling(&device.info().target, load)?;
        let (mut array, mut rows) = (output.rows(encoder.width()).with_context(cannot_write)?, 0);
        let (mut sentences, mut running) = (sentences.into_iter().flatten(), None);
        loop {
            let mut batch = Batch::default();
            while batch.rows() + MAX_TOKENS <= encoder.max_rows()
                && let Some(ids) = sentences.next()
            {
                batch.push(&ids);
            }
            rows += batch.sentences();
            let next = (batch.sentences() > 0).then(|| encoder.embed(&batch)).transpose()?;
            if let Some(earlier) = std::mem::replace(&mut running, next) {
                array.extend(earlier.read()?.iter().copied()).with_context(cannot_write)?;
            }
            if running.is_none() {
                break;
            }
        }
        reader.join().map_err(|_| anyhow!("the tokenizer panicked"))??;
        array.finish().with_context(cannot_write)?;
        output.commit().with_context(cannot_write)?;
        bar.finish_and_clear();
        eprintln!(
            "{}: {rows} x {}, on {}",
            options.output.display(),
            encoder.width(),
            device.info()
        );
        Ok(())
    })
}

/// Sends the tokens of each chunk of lines. It stops without an error if the receiver has gone.
fn tokenise(
    tokenizer: &Tokenizer,
    mut lines: impl Iterator<Item = Result<String>>,
    sender: SyncSender<Vec<Vec<u32>>>,
) -> Result<()> {
    loop {
        let (mut chunk, mut bytes) = (Vec::new(), 0);
        while chunk.len() < CHUNK_LINES
            && bytes < CHUNK_BYTES
            && let Some(line) = lines.next().transpose()?
        {
            bytes += line.len();
            chunk.push(line);
        }
        if chunk.is_empty() || sender.send(tokenizer.encode(chunk)?).is_err() {
            return Ok(());
        }
    }
}
