"""Times gpu-embed on the CPU beside ONNX Runtime on the same cores, and compares their results.

usage: embed_cpu.py GPU_EMBED

It needs onnxruntime, huggingface_hub, scipy and tokenizers 0.22.
Ours is a whole process. The peer is timed with its model loaded, on batches that are sorted by length.
"""

import importlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

# They are loaded by name, so that checking this file's types does not need them.
hub, runtime, tokenizers, stats = map(
    importlib.import_module, ("huggingface_hub", "onnxruntime", "tokenizers", "scipy.stats")
)


def sentences() -> list[str]:
    files = sorted(Path(str(stats.__file__)).parent.glob("*.py"))
    text = " ".join(" ".join(" ".join(file.read_text().split('"""')[1::2]) for file in files).split())
    return list(dict.fromkeys(re.findall(r"\b[A-Z][a-z]+ [^.>=]{20,600}\.", text)))[:1000]


def peer(session: Any, tokenizer: Any, lines: list[str]) -> Any:
    encoded = [it.ids for it in tokenizer.encode_batch(lines)]
    order, result = np.argsort([len(it) for it in encoded]), np.empty((len(lines), 384), np.float32)
    for batch in np.array_split(order, len(lines) // 16):
        ids = np.array([encoded[it] + [0] * (len(encoded[batch[-1]]) - len(encoded[it])) for it in batch])
        mask = (ids > 0).astype(np.int64)
        states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        sums = (states * mask[..., None].astype(np.float32)).sum(1)
        result[batch] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return result


def main() -> None:
    model, lines = "Xenova/all-MiniLM-L6-v2", sentences()
    session = runtime.InferenceSession(hub.hf_hub_download(model, "onnx/model.onnx"))
    tokenizer = tokenizers.Tokenizer.from_file(hub.hf_hub_download(model, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)
    with tempfile.TemporaryDirectory() as folder:
        text, out, times = Path(folder, "lines.txt"), Path(folder, "out.npy"), []
        text.write_text("\n".join(lines), encoding="utf-8")
        for _ in range(3):
            start = time.perf_counter()
            subprocess.run([sys.argv[1], text, "-o", out, "--device", "host"], check=True, capture_output=True)
            middle = time.perf_counter()
            expected = peer(session, tokenizer, lines)
            times.append((middle - start, time.perf_counter() - middle))
        cosine = (np.load(out) * expected).sum(1).min()
    ours, theirs = map(statistics.median, zip(*times))
    print(f"gpu-embed {ours:.2f} s, ONNX Runtime {theirs:.2f} s: {ours / theirs:.2f}× the time; cosine {cosine:.6f}")


if __name__ == "__main__":
    main()
