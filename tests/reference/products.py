"""Times gpu-math beside PyTorch on an NVIDIA GPU, or beside NumPy on the CPU. The two take turns.

usage: products.py GPU_BENCH torch|numpy

On the GPU both sides replay a graph of ten calls, so the host's time counts for neither.
"""

import importlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

CALLS = 10
ROUNDS = 9
PRODUCTS = [
    *((m, 4096, 4096) for m in (1, 8, 32, 128, 512, 2048)),
    *((m, 14336, 4096) for m in (1, 16, 256)),
    *((m, 4096, 14336) for m in (1, 16, 256)),
    (1, 128256, 4096),
    (32, 1024, 4096),
    (512, 2048, 8192),
    (1000, 1000, 1000),
    *((n, n, n) for n in (1024, 2048, 4096, 8192)),
]
TRANSFORMS = [
    ("fftn", 4096, 1024),
    ("ifftn", 1, 1 << 22),
    ("rfftn", 8, 1024, 1024),
    ("irfftn", 8, 1024, 1024),
    ("fftn", 1, 256, 256, 256),
    ("fftn", 1000, 1000),
]

bench = subprocess.Popen([sys.argv[1], "--math"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ours(*work: object) -> float:
    assert bench.stdin and bench.stdout
    print(*work, file=bench.stdin, flush=True)
    return float(bench.stdout.readline())


def medians(*entrants: Callable[[], float]) -> list[float]:
    times: list[list[float]] = [[] for _ in entrants]
    for turn in range(ROUNDS + 1):
        for place in range(len(entrants)):
            index = (place + turn) % len(entrants)
            times[index].append(entrants[index]())
    return [statistics.median(it[1:]) for it in times]


def report(work: str, theirs: float, *own: float) -> None:
    cells = (f"{it * 1e6:.1f} µs | {theirs / it:.2f}×" for it in own)
    print(f"| {work} | {theirs * 1e6:.1f} µs |", " | ".join(cells), "|", flush=True)


def replayed(torch: Any, call: Callable[[], object]) -> Callable[[], float]:
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            call()

    def seconds() -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        graph.replay()
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3 / CALLS

    return seconds


def on_gpu(torch: Any) -> None:
    print("| Work | PyTorch | streamexec | Speed | Tuned | Speed |\n|---|---|---|---|---|---|")
    speeds = []
    for m, n, k in PRODUCTS:
        x, w = (torch.randn(rows, k, device="cuda", dtype=torch.bfloat16) for rows in (m, n))
        peer = replayed(torch, partial(torch.nn.functional.linear, x, w))
        theirs, plain, tuned = medians(peer, partial(ours, "linear", m, n, k), partial(ours, "tuned", m, n, k))
        report(f"{m} × {n} × {k}", theirs, plain, tuned)
        speeds.append((theirs / plain, theirs / tuned))
    print("Geometric means:", *(f"{statistics.geometric_mean(it):.3f}×" for it in zip(*speeds)))

    for name, batch, *shape in TRANSFORMS:
        stored = [*shape[:-1], int(shape[-1]) // 2 + 1] if name == "irfftn" else shape
        data = torch.randn(batch, *stored, device="cuda", dtype=torch.float32 if name == "rfftn" else torch.complex64)
        peer = replayed(torch, partial(getattr(torch.fft, str(name)), data, dim=list(range(1, 1 + len(shape)))))
        report(f"`{name}`, {batch} of {shape}", *medians(peer, partial(ours, name, batch, *shape)))
    for power in (20, 24, 28):
        out = torch.empty(1 << power, device="cuda")
        report(f"2^{power} normal numbers", *medians(replayed(torch, out.normal_), partial(ours, "normal", 1 << power)))

    c, a, b = (torch.zeros(64, 64, device="cuda", dtype=torch.bfloat16) for _ in range(3))

    def enqueue() -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(200):
            torch.mm(a, b, out=c)
        return (time.perf_counter() - start) / 200

    report("Enqueue a small product", *medians(enqueue, partial(ours, "enqueue")))


def on_cpu() -> None:
    c, a, b = np.random.default_rng(0).standard_normal((3, 1024, 1024), dtype=np.float32)

    def once() -> float:
        start = time.perf_counter()
        np.matmul(a, b, out=c)
        return time.perf_counter() - start

    def multiply() -> float:
        seconds = statistics.median(once() for _ in range(9))
        # OpenBLAS's threads go on spinning, which would take cores from the other side.
        time.sleep(0.3)
        return seconds

    print("| Work | NumPy | streamexec | Speed |\n|---|---|---|---|")
    report("`f32`, 1024³", *medians(multiply, partial(ours, "cpu", 1024)))


if __name__ == "__main__":
    with bench:
        on_cpu() if sys.argv[2] == "numpy" else on_gpu(importlib.import_module("torch"))
