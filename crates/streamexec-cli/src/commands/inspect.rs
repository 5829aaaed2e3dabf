//! `streamexec inspect`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use streamexec::ParamKind;

use crate::program::{is_host_library, read_code};
use crate::report::{count, name, print};

#[derive(Debug, clap::Args)]
pub struct Inspect {
    /// PTX, a cubin, a fatbin, an AMD code object, an offload bundle or a host library
    file: PathBuf,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    format: String,
    images: Vec<Image>,
}

#[derive(Serialize)]
struct Image {
    format: String,
    target: String,
    kernels: Vec<Kernel>,
    globals: Vec<Global>,
}

#[derive(Serialize)]
struct Kernel {
    symbol: String,
    name: String,
    params: Option<Vec<Param>>,
}

#[derive(Serialize)]
struct Param {
    kind: &'static str,
    size: u32,
    offset: Option<u32>,
    #[serde(skip)]
    text: String,
}

#[derive(Serialize)]
struct Global {
    symbol: String,
    name: String,
    size: u64,
}

impl Inspect {
    pub fn execute(self) -> Result<()> {
        let report = read_code(&self.file).and_then(|bytes| Report::of(&bytes));
        let report = report.with_context(|| format!("cannot read `{}`", name(&self.file)))?;
        print(&match self.json {
            true => serde_json::to_string_pretty(&report)? + "\n",
            false => report.text()?,
        })
    }
}

impl Report {
    fn of(bytes: &[u8]) -> Result<Self> {
        if is_host_library(bytes) {
            let (listing, format) = (streamexec::host::inspect(bytes)?, "host library".to_owned());
            let kernels = listing.kernels.into_iter();
            let globals = listing.globals.into_iter();
            let image = Image {
                format: format.clone(),
                target: listing.target.into(),
                kernels: kernels
                    .map(|(symbol, info)| Kernel::new(symbol, info.params, &[]))
                    .collect(),
                globals: globals.map(|(symbol, size)| Global::new(symbol, size as u64)).collect(),
            };
            return Ok(Self { format, images: vec![image] });
        }
        let contents = gpu_image::inspect(bytes).map_err(|error| match error {
            gpu_image::Error::Foreign { .. } => {
                anyhow!("{error}\n  help: `streamexec compile` makes these from source")
            }
            _ => error.into(),
        })?;
        let kernel = |gpu_image::Kernel { symbol, params, .. }| {
            let checked = params.as_deref().map(streamexec::Param::list_of);
            Kernel::new(symbol, checked, &params.unwrap_or_default())
        };
        let image = |code: gpu_image::Code| Image {
            format: code.format.to_string(),
            target: code.target,
            kernels: code.kernels.into_iter().map(kernel).collect(),
            globals: code.globals.into_iter().map(|it| Global::new(it.symbol, it.size)).collect(),
        };
        let images = contents.images.into_iter().map(image).collect();
        Ok(Self { format: contents.format.to_string(), images })
    }

    fn text(&self) -> Result<String> {
        // Names come from the file, so their control characters are escaped.
        let shown = |text: &str| name(text.as_ref());
        let mut text = format!("format: {}\n", self.format);
        for Image { format, target, kernels, globals } in &self.images {
            writeln!(text, "{format} for {}", shown(target))?;
            for Kernel { name, params, .. } in kernels {
                let params = params.as_ref().map_or("not told".into(), |params| {
                    let texts: Vec<_> = params.iter().map(|param| &*param.text).collect();
                    format!("({})", texts.join(", "))
                });
                writeln!(text, "  kernel {}: {params}", shown(name))?;
            }
            for Global { name, size, .. } in globals {
                writeln!(text, "  variable {}: {}", shown(name), count(*size as usize, "byte"))?;
            }
        }
        Ok(text)
    }
}

impl Kernel {
    fn new(
        symbol: String,
        params: Option<Vec<streamexec::Param>>,
        with_offsets: &[gpu_image::Param],
    ) -> Self {
        let param = |(index, param): (usize, streamexec::Param)| Param {
            kind: match param.kind {
                ParamKind::Pointer => "pointer",
                ParamKind::Integer => "integer",
                ParamKind::Float => "float",
                _ => "bytes",
            },
            size: param.size,
            offset: with_offsets.get(index).map(|param| param.offset),
            text: param.to_string(),
        };
        let params = params.map(|params| params.into_iter().enumerate().map(param).collect());
        Self { name: demangled(&symbol), symbol, params }
    }
}

impl Global {
    fn new(symbol: String, size: u64) -> Self {
        Self { name: demangled(&symbol), symbol, size }
    }
}

fn demangled(symbol: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    parsed.and_then(|parsed| parsed.demangle_with_options(&options).ok()).unwrap_or(symbol.into())
}
