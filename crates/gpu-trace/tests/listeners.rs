//! Each listener, on the CPU. Listeners see the whole process, so the tests take turns.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::process::Command;
use std::sync::{Arc, Mutex};

use gpu_core::trace::{Listener, listen};
use gpu_core::{Grid, Result};
use gpu_trace::{Ranges, Spans, Timeline};
use serde_json::Value;
use tracing::span::{Attributes, Id, Record};

const CALLS: [&str; 7] = ["compile", "load", "allocate", "upload", "twice", "wait", "download"];

fn work_under(listener: Arc<dyn Listener>) -> Result<()> {
    static TURN: Mutex<()> = Mutex::new(());
    let (_turn, device) = (TURN.lock().unwrap(), gpu_host::new_device()?);
    let (stream, registration) = (device.stream()?, listen(listener));
    let twice = device.compile("__global__ void twice(int* x) { *x *= 2; }")?.kernel("twice")?;
    let mut x = stream.upload(&[4])?;
    stream.callback(|| std::thread::sleep(std::time::Duration::from_millis(5)))?;
    // SAFETY: one thread touches one element.
    unsafe { stream.launch(&twice, Grid::new(1, 1), (&mut x,)) }?;
    stream.synchronize()?;
    assert_eq!(stream.download(&x)?, [8]);
    drop(registration);
    stream.fill(&mut x, 0)
}

#[test]
fn timeline_has_each_call_and_the_devices_own_times() -> Result<()> {
    let timeline = Arc::new(Timeline::new());
    work_under(timeline.clone())?;
    let trace: Value = serde_json::from_str(&timeline.to_json()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let group = |name: &str| {
        let is_it =
            |event: &&Value| event["args"]["name"].as_str().is_some_and(|it| it.starts_with(name));
        let pid = &events.iter().find(is_it).unwrap()["pid"];
        events.iter().filter(|event| event["ph"] == "X" && event["pid"] == *pid).collect::<Vec<_>>()
    };
    let (calls, work) = (group("calls"), group("host:"));
    assert_eq!(calls.iter().map(|event| &event["name"]).collect::<Vec<_>>(), CALLS);
    assert_eq!(
        work.iter().map(|event| &event["name"]).collect::<Vec<_>>(),
        ["upload", "twice", "download"]
    );
    // The device had to sleep between the two.
    assert!(work[1]["ts"].as_f64().unwrap() - work[0]["ts"].as_f64().unwrap() >= 5000.0);
    Ok(())
}

#[derive(Default)]
struct Collector(Mutex<Vec<String>>);

impl tracing::Subscriber for Collector {
    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.0.lock().unwrap().push(span.values().to_string());
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &tracing::Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn each_call_is_a_span() -> Result<()> {
    let collector = Arc::new(Collector::default());
    tracing::subscriber::with_default(collector.clone(), || work_under(Arc::new(Spans)))?;
    let spans = collector.0.lock().unwrap();
    assert_eq!(spans.len(), CALLS.len());
    assert!(
        spans.iter().zip(CALLS).all(|(span, name)| span.contains(name) && span.contains("host:"))
    );
    Ok(())
}

#[test]
fn each_call_is_a_range_of_either_vendor() -> Result<()> {
    if std::env::var_os("STREAMEXEC_NVTX_LIBRARY").is_some() {
        return [Ranges::nvtx()?, Ranges::roctx()?]
            .map(Arc::new)
            .into_iter()
            .try_for_each(|it| work_under(it));
    }
    let folder = tempfile::tempdir().unwrap();
    let routines = |vendor| {
        format!(
            "int {vendor}RangePushA(const char* name) {{ return dprintf(2, \"{vendor}(%s\", name); }}
             int {vendor}RangePop(void) {{ return dprintf(2, \")\"); }}"
        )
    };
    let source = format!("#include <stdio.h>\n{}{}", routines("nvtx"), routines("roctx"));
    std::fs::write(folder.path().join("r.c"), source).unwrap();
    let built = Command::new("cc")
        .args(["-shared", "-fPIC", "r.c", "-o", "r.so"])
        .current_dir(&folder)
        .status();
    assert!(built.unwrap().success());
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.envs(
        ["NVTX", "ROCTX"]
            .map(|it| (format!("STREAMEXEC_{it}_LIBRARY"), folder.path().join("r.so"))),
    );
    let expected =
        ["nvtx", "roctx"].map(|vendor| CALLS.map(|name| format!("{vendor}({name})")).concat());
    assert_eq!(
        String::from_utf8(child.arg("range").output().unwrap().stderr).unwrap(),
        expected.concat()
    );
    Ok(())
}
