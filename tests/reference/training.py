"""Exports a training step from JAX, and compares the `train` example of gpu-pjrt with JAX itself.

usage: training.py PROGRAM PLUGIN cpu|cuda

The model is a perceptron of three layers, and its weights are donated to each step. Each side runs
in a process of its own, since a plug-in takes most of a GPU's memory.
"""

import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

WIDTHS = (784, 512, 256, 10)
BATCH = 128
STEPS = 100
ROUNDS = {"cpu": 3, "cuda": 25}

Figures = dict[str, list[float]]


def inputs() -> tuple[list[Any], list[Any]]:
    """The first weights, and a batch with its labels."""
    random = np.random.default_rng(0)
    weights = []
    for rows, columns in pairwise(WIDTHS):
        weights.append(random.normal(0, rows**-0.5, (rows, columns)).astype(np.float32))
        weights.append(np.zeros(columns, np.float32))
    batch = random.normal(size=(BATCH, WIDTHS[0])).astype(np.float32)
    return weights, [batch, random.integers(WIDTHS[-1], size=BATCH, dtype=np.int32)]


def run_jax(folder: Path, platform: str) -> Figures:
    """Exports the step and its arguments to `folder`, and then trains as the example does."""
    # Without this, JAX tries every platform that it knows.
    os.environ["JAX_PLATFORMS"] = platform
    import jax  # type: ignore[import-not-found, unused-ignore]

    def loss_of(weights: list[Any], batch: Any, labels: Any) -> Any:
        for layer in range(0, len(weights), 2):
            batch = jax.numpy.tanh(batch) if layer else batch
            batch = jax.numpy.dot(batch, weights[layer], precision="highest") + weights[layer + 1]
        return -(jax.nn.log_softmax(batch) * jax.nn.one_hot(labels, WIDTHS[-1])).sum(1).mean()

    def descend(weights: list[Any], batch: Any, labels: Any) -> tuple[list[Any], Any]:
        loss, slopes = jax.value_and_grad(loss_of)(weights, batch, labels)
        return [weight - 0.02 * slope for weight, slope in zip(weights, slopes)], loss

    step = jax.jit(descend, donate_argnums=0)
    weights, data = inputs()
    (folder / "step.mlir").write_text(step.lower(weights, *data).as_text())
    for number, array in enumerate(weights + data):
        array.tofile(folder / f"{number}.bin")

    weights, data = jax.device_put((weights, data))
    figures: Figures = defaultdict(list)
    for _ in range(STEPS):
        weights, loss = step(weights, *data)
        figures["loss"].append(float(loss))
    for _ in range(ROUNDS[platform]):
        for name, between in ("queued_us", STEPS), ("awaited_us", 1):
            start = time.perf_counter()
            for count in range(1, STEPS + 1):
                weights, loss = step(weights, *data)
                if count % between == 0:
                    float(loss)
            figures[name].append((time.perf_counter() - start) * 1e6 / STEPS)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        figures["host_kib"].append(pages * os.sysconf("SC_PAGE_SIZE") / 1024)
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}", flush=True)
    return figures


def run_rust(program: str, plugin: str, folder: Path, platform: str) -> Figures:
    command = [program, plugin, str(folder), str(STEPS), str(ROUNDS[platform])]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    figures: Figures = defaultdict(list)
    for name, value in map(str.split, output.splitlines()):
        figures[name].append(float(value))
    return figures


def compare(ours: Figures, theirs: Figures, platform: str) -> dict[str, bool]:
    """Each claim with its figures, and whether it holds."""
    losses, host, device = ours["loss"], ours["host_kib"], ours["device_bytes"]
    error = max(abs(a / b - 1) for a, b in zip(losses, theirs["loss"], strict=True))
    kept, weights = int(ours["weights_in_place"][0]), 2 * (len(WIDTHS) - 1)
    # Each thread's heap fills once, in a few large jumps, whereas a leak shows in most steps.
    growth = statistics.median(b - a for a, b in pairwise(host[:STEPS]))
    claims = {
        f"the loss falls from {losses[0]:.4f} to {losses[-1]:.4f}": losses[-1] < losses[0] / 2,
        f"{STEPS} losses are within {error:.1e} of JAX's, relatively": error < 1e-4,
        f"{kept} of {weights} weights keep their addresses": kept == weights,
        f"the process grows by {growth:.0f} KiB in the median step": growth <= 0,
    }
    for name in "queued_us", "awaited_us":
        rust, python = (statistics.median(side[name]) for side in (ours, theirs))
        times = f"{name}: {rust:.1f} from Rust, {python:.1f} from Python"
        if platform == "cpu":
            print("not compared, as the two are different builds of XLA:", times)
        else:
            claims[times] = rust <= python
    for side, sizes in ("Rust", host[STEPS:]), ("Python", theirs["host_kib"]):
        each = statistics.median(b - a for a, b in pairwise(sizes)) * 1024 / (2 * STEPS)
        print(f"while it is timed, the {side} process grows by {each:.0f} bytes a step")
    if platform != "cpu":
        least, most = min(device), max(device)
        claims[f"the device holds {least:.0f} to {most:.0f} bytes"] = most <= 1.01 * least
    return claims


def main() -> None:
    if len(sys.argv) != 4 or sys.argv[3] not in ROUNDS:
        sys.exit(__doc__)
    program, plugin, platform = sys.argv[1:]
    # Both sides get the same kernels. Tuning takes long, and picks differently from run to run.
    untuned = "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false"
    os.environ.setdefault("XLA_FLAGS", untuned)
    with tempfile.TemporaryDirectory() as name:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            theirs = pool.submit(run_jax, Path(name), platform).result()
        ours = run_rust(program, plugin, Path(name), platform)
    claims = compare(ours, theirs, platform)
    for claim, holds in claims.items():
        print("ok    " if holds else "FAILED", claim)
    sys.exit(0 if all(claims.values()) else 1)


if __name__ == "__main__":
    main()
