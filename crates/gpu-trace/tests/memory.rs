//! The ways to see where memory went.

#![allow(clippy::unwrap_used)]

use gpu_core::Result;
use gpu_host::HostOptions;

const MIB: usize = 1 << 20;

#[test]
fn snapshot_accounts_for_every_reserved_byte() -> Result<()> {
    let device = HostOptions::new().open()?;
    device.set_memory_caching(true);
    let stream = device.stream()?;
    let (live, mut growable) = (stream.alloc::<u8>(3 * MIB)?, device.growable::<u8>(4 * MIB)?);
    growable.resize(4 * MIB)?;
    drop((stream.zeros::<u8>(1000)?, stream.alloc::<u8>(20 * MIB)?));
    device.set_memory_caching(false);
    let _uncached = stream.alloc::<u8>(100)?;

    let json: serde_json::Value = device.memory_snapshot()?.to_string().parse().unwrap();
    let size = |item: &serde_json::Value| item["size"].as_u64().unwrap() as usize;
    let ranges = json["ranges"].as_array().unwrap();
    let blocks = || ranges.iter().flat_map(|range| range["blocks"].as_array().unwrap());
    let stats = device.memory_stats();
    assert_eq!(
        [ranges.iter().map(size).sum::<usize>(), blocks().map(size).sum()],
        [stats.reserved; 2]
    );
    assert_eq!(blocks().filter(|it| it["state"] == "live").map(size).sum::<usize>(), stats.in_use);
    let own = blocks().find(|it| it["address"] == format!("{:?}", live.address())).unwrap();
    assert_eq!((size(own), own["stream"].as_u64()), (3 * MIB, Some(stream.id())));
    Ok(())
}

#[test]
fn timeline_counts_live_and_reserved_bytes() -> Result<()> {
    let device = gpu_host::new_device()?;
    device.set_memory_caching(true);
    let (stream, timeline) = (device.stream()?, std::sync::Arc::new(gpu_trace::Timeline::new()));
    let registration = gpu_core::trace::listen(timeline.clone());
    drop(stream.alloc::<u8>(4 * MIB)?);
    stream.synchronize()?;
    drop(registration);

    let json: serde_json::Value = timeline.to_json().parse().unwrap();
    let events = || json["traceEvents"].as_array().unwrap().iter();
    let process = events().find(|it| it["args"]["name"] == device.to_string()).unwrap();
    let counters = events().filter(|it| it["ph"] == "C" && it["pid"] == process["pid"]);
    let bytes =
        |it: &serde_json::Value| ["live", "reserved"].map(|key| it["args"][key].as_u64().unwrap());
    assert_eq!(counters.map(bytes).collect::<Vec<_>>(), [[4 << 20, 4 << 20], [0, 4 << 20]]);
    Ok(())
}
