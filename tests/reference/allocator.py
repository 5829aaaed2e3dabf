"""Replays gpu-bench's allocation traces in PyTorch, with expandable segments, and compares.
Then it does the same for loading weights with safetensors.

usage: allocator.py GPU_BENCH
"""

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time

os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
torch = importlib.import_module("torch")


def replay(steps: list[tuple[int, int]]) -> tuple[float, int, int]:
    """Gives the seconds, and the peaks of reserved and live bytes."""
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    # These go straight to the allocator, so no tensor's cost counts against it.
    alloc, free = torch._C._cuda_cudaCachingAllocator_raw_alloc, torch.cuda.caching_allocator_delete
    live: dict[int, int] = {}
    start = time.perf_counter()
    for buffer, size in steps:
        if size:
            live[buffer] = alloc(size, 0)
        else:
            free(live.pop(buffer))
    seconds = time.perf_counter() - start
    for address in live.values():
        free(address)
    return seconds, torch.cuda.max_memory_reserved(), torch.cuda.max_memory_allocated()


def compare_loading(bench: str) -> None:
    load_file = importlib.import_module("safetensors.torch").load_file

    def load(path: str) -> float:
        start = time.perf_counter()
        load_file(path, device="cuda")
        torch.cuda.synchronize()
        return time.perf_counter() - start

    with tempfile.NamedTemporaryFile(suffix=".safetensors") as file:
        ours = float(subprocess.check_output([bench, "--weights", file.name]))
        theirs = statistics.median(load(file.name) for _ in range(5))
    print(f"Load 4 GiB: {ours * 1e3:.0f} ms, safetensors {theirs * 1e3:.0f} ms, {theirs / ours:.1f}× the speed")


def main() -> None:
    lines = subprocess.check_output([sys.argv[1], "--traces"], text=True).splitlines()
    torch.cuda.init()
    print("| Trace | streamexec | PyTorch | Time | Reserved over live | PyTorch's |\n|---|---|---|---|---|---|")
    for line in lines:
        name, ours, reserved, *fields = line.split()
        steps = [(int(buffer), int(size)) for buffer, size in (it.split(":") for it in fields)]
        runs = [replay(steps) for _ in range(3)]
        theirs, (_, their_reserved, live) = statistics.median(run[0] for run in runs), runs[0]
        print(
            f"| `{name}` | {float(ours) * 1e3:.1f} ms | {theirs * 1e3:.1f} ms | {float(ours) / theirs:.2f}× "
            f"| {int(reserved) / live:.2f} | {their_reserved / live:.2f} |"
        )
    compare_loading(sys.argv[1])


if __name__ == "__main__":
    main()
