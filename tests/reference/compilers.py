"""Runs a Triton cubin and nvcc fatbins through `streamexec run`, and compares them with NumPy.

usage: compilers.py STREAMEXEC

It needs an NVIDIA GPU, nvcc and Triton.
"""

import json
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

TRITON = """
import triton
import triton.language as tl

@triton.jit
def softmax(y, x, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + at)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(y + at, powers / tl.sum(powers, axis=0))

signature = {"y": "*fp32", "x": "*fp32", "WIDTH": "constexpr"}
kernel = triton.compile(triton.compiler.ASTSource(softmax, signature, {"WIDTH": 1024}))
"""

CUDA = """
#include <cub/block/block_scan.cuh>

__global__ void scan(float* y, const float* x) {
    using Scan = cub::BlockScan<float, 1024>;
    __shared__ Scan::TempStorage storage;
    int i = blockIdx.x * 1024 + threadIdx.x;
    Scan(storage).InclusiveSum(x[i], y[i]);
}
"""

ROWS = 64


def main() -> None:
    command = str(Path(sys.argv[1]).resolve())
    x = np.random.default_rng(1).random((ROWS, 1024), dtype=np.float32)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "x.npy", x)

        def run(*words: str) -> bytes:
            return subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE).stdout

        def launch(file: str, kernel: str, *more: str) -> np.typing.NDArray[np.float32]:
            arrays = (f"out:f32:{ROWS}x1024:y.npy", "in:x.npy")
            run(command, "run", file, kernel, "--device=cuda:0", f"--grid={ROWS}", *arrays, *more)
            return np.asarray(np.load(folder / "y.npy"), dtype=np.float32)

        (folder / "softmax.py").write_text(TRITON)
        kernel = runpy.run_path(str(folder / "softmax.py"))["kernel"]
        (folder / "softmax.cubin").write_bytes(kernel.asm["cubin"])
        listing = json.loads(run(command, "inspect", "softmax.cubin", "--json"))
        # Triton adds pointers to scratch memory, which this kernel does not use.
        scratch = ["in:x.npy"] * (len(listing["images"][0]["kernels"][0]["params"]) - 2)
        shape = (f"--block={32 * kernel.metadata.num_warps}", f"--shared={kernel.metadata.shared}")
        powers = np.exp(x.astype(np.float64))
        found = launch("softmax.cubin", "softmax", *shape, *scratch)
        np.testing.assert_allclose(found, powers / powers.sum(axis=1, keepdims=True), rtol=1e-5)
        print("Triton's cubin matches")

        (folder / "scan.cu").write_text(CUDA)
        for flags in (["-arch=native"], ["-arch=compute_80", "-Xfatbin=-compress-all"]):
            run("nvcc", "--fatbin", "scan.cu", "-o", "scan.fatbin", *flags)
            found = launch("scan.fatbin", "scan", "--block=1024")
            np.testing.assert_allclose(found, x.astype(np.float64).cumsum(axis=1), rtol=1e-5)
            print("nvcc's fatbin matches, with", *flags)


if __name__ == "__main__":
    main()
