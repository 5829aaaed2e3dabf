"""Compares gpu-embed with sentence-transformers and PyTorch on an NVIDIA GPU, in results and speed.

usage: embed.py GPU_EMBED EMBED_LATENCY MODEL_FOLDER [SENTENCES.txt OUT.f32]

The last two make the raw embeddings that gpu-embed's own test expects. The 10,000 sentences are the
first distinct ones in the docstrings of SciPy's statistics, signal and other packages.
"""

import importlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

# They are loaded by name, so that checking this file's types does not need them.
torch = importlib.import_module("torch")
SentenceTransformer = importlib.import_module("sentence_transformers").SentenceTransformer

PEER = """
import sys, time, numpy, torch
from sentence_transformers import SentenceTransformer
model = SentenceTransformer(sys.argv[1], device="cuda").half()
lines = open(sys.argv[2], encoding="utf-8").read().splitlines()
numpy.save(sys.argv[3], model.encode(lines, batch_size=256, normalize_embeddings=True))
"""


def sentences() -> list[str]:
    found: dict[str, None] = {}
    for package in ("stats", "signal", "special", "optimize", "linalg", "ndimage", "interpolate"):
        folder = Path(str(importlib.import_module(f"scipy.{package}").__file__)).parent
        for file in sorted(folder.glob("*.py")):
            text = " ".join(" ".join(file.read_text().split('"""')[1::2]).split())
            found |= dict.fromkeys(re.findall(r"\b[A-Z][a-z]+ [^.>=]{20,600}\.", text))
    assert len(found) >= 10_000, len(found)
    return list(found)[:10_000]


def median_seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_mebibytes(command: list[str]) -> float:
    """The peak is read while the child runs, since its final count includes what it inherited."""
    peak = 0
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.005)
    return peak / 1024


def graph_microseconds(folder: str) -> float:
    """The same work as embed_latency: tokens up, an f16 encoder with no mask, the embedding down."""
    bert = SentenceTransformer(folder, device="cuda").half()[0].auto_model.eval()
    tokens, result = torch.arange(1000, 1032)[None].pin_memory(), torch.empty(1, 384).pin_memory()
    ids = tokens.cuda()

    def encode() -> object:
        states = bert.encoder(bert.embeddings(ids))[0]
        return torch.nn.functional.normalize(states.mean(1).float())

    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        median_seconds(encode, 3)
        with torch.cuda.graph(graph):
            embedding = encode()

    def replay() -> None:
        ids.copy_(tokens, non_blocking=True)
        graph.replay()
        result.copy_(embedding, non_blocking=True)
        torch.cuda.synchronize()

    return median_seconds(replay, 1000) * 1e6


def main() -> None:
    program, latency, folder, *fixture = (os.path.abspath(path) for path in sys.argv[1:])
    model, lines = SentenceTransformer(folder, device="cuda").float(), sentences()
    if fixture:
        model.encode(Path(fixture[0]).read_text().splitlines(), normalize_embeddings=True).tofile(fixture[1])
    os.chdir(tempfile.mkdtemp())
    odd = ["", "  ", "Überraschung! 你好", " ".join(lines[:60]), "x" * 5000]
    files = {"one": lines[:1], "few": odd + lines[:300], "all": lines, "tenfold": lines * 10}
    for name, text in files.items():
        Path(name).write_text("\n".join(text) + "\n", encoding="utf-8")

    def ours(name: str, *more: str) -> list[str]:
        return [program, "--model", folder, name, "-o", "out.npy", *more]

    def run(command: list[str]) -> None:
        subprocess.run(command, check=True, stderr=subprocess.DEVNULL)

    for name, *flags in (["one"], ["all"], ["few"], ["few", "--portable"], ["few", "--device=host"]):
        subprocess.run(ours(name, *flags), check=True)
        expected = model.encode(files[name], normalize_embeddings=True)
        cosine = (np.load("out.npy") * expected).sum(axis=1).min()
        print(f"least cosine, {name} {flags}: {cosine:.6f}")
        assert cosine >= 0.999

    def report(work: str, own: float, peer: float, unit: str) -> None:
        print(f"{work}: {own:.2f} {unit}, against {peer:.2f} {unit}: {peer / own:.2f}x")

    own = float(subprocess.run([latency, folder], check=True, stdout=subprocess.PIPE).stdout)
    report("one sentence", own, graph_microseconds(folder), "us")
    for name in ("one", "all"):
        own = median_seconds(lambda: run(ours(name)), 3)  # noqa: B023
        peer = median_seconds(lambda: run([sys.executable, "-c", PEER, folder, name, "p.npy"]), 1)  # noqa: B023
        report(f"start to end, {name}", own, peer, "s")
    model.half()
    loaded = median_seconds(lambda: model.encode(lines, batch_size=256), 3)
    print(f"sentence-transformers on all, already loaded: {loaded:.2f} s")
    print("peak MiB, all and tenfold:", *(peak_mebibytes(ours(it)) for it in ("all", "tenfold")))


if __name__ == "__main__":
    main()
