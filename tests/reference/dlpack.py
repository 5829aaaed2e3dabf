"""Sends a tensor through DLPack into a kernel of ours and back, and checks its address and its life.

usage: dlpack.py LIBRARY numpy|torch

LIBRARY is the example python_extension. NumPy's array is on the CPU, and PyTorch's on an NVIDIA GPU.
"""

import ctypes
import importlib
import os
import sys
import time
import weakref
from collections.abc import Callable
from typing import Any

NAME, USED = b"dltensor_versioned", b"used_dltensor_versioned"


def routine(library: Any, name: str, result: Any, *parameters: Any) -> Any:
    function = getattr(library, name)
    function.restype, function.argtypes = result, parameters
    return function


class PlusOne:
    """A producer, which does its work when the consumer tells it a stream."""

    def __init__(self, tensor: Any) -> None:
        self.tensor, self.device = tensor, tensor.__dlpack_device__()

    def __dlpack_device__(self) -> Any:
        return self.device

    def __dlpack__(self, stream: int | None = None, **_: object) -> Any:
        api, ours = ctypes.pythonapi, ctypes.CDLL(sys.argv[1])
        capsule, text, pointer = ctypes.py_object, ctypes.c_char_p, ctypes.c_void_p
        own = routine(ours, "our_stream", ctypes.c_int64)()
        theirs = self.tensor.__dlpack__(stream=None if own == -1 else own, max_version=(1, 0))
        managed = routine(api, "PyCapsule_GetPointer", pointer, capsule, text)(theirs, NAME)
        routine(api, "PyCapsule_SetName", ctypes.c_int, capsule, text)(theirs, USED)
        add_one = routine(ours, "add_one", pointer, pointer, ctypes.c_int64)
        result = add_one(managed, -1 if stream is None else stream)
        return routine(api, "PyCapsule_New", capsule, pointer, text, pointer)(result, NAME, None)


def eventually(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 10
    while not holds():
        assert time.monotonic() < deadline, "the tensor is never deleted"
        time.sleep(0.01)


def with_numpy(np: Any) -> None:
    x = np.arange(1000, dtype=np.float32)
    y, alive = np.from_dlpack(PlusOne(x)), weakref.ref(x)
    assert y.ctypes.data == x.ctypes.data and (y == np.arange(1, 1001)).all()
    del x
    assert alive() is not None
    del y
    eventually(lambda: alive() is None)


def with_torch(torch: Any) -> None:
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()) * 2:
        with torch.cuda.stream(stream):
            x = torch.zeros(1 << 26, device="cuda")
            # Our kernel has to wait for these, and the last line for our kernel.
            torch.cuda._sleep(100_000_000)
            x.fill_(2)
            y = torch.from_dlpack(PlusOne(x))
            assert y.data_ptr() == x.data_ptr() and y.mul_(2).eq(6).all().item()
        del x
        assert torch.cuda.memory_allocated() >= 4 << 26
        del y
        eventually(lambda: torch.cuda.memory_allocated() < 4 << 26)


if __name__ == "__main__":
    device, check = {"numpy": ("host", with_numpy), "torch": ("cuda:0", with_torch)}[sys.argv[2]]
    os.environ["STREAMEXEC_DEVICE"] = device
    check(importlib.import_module(sys.argv[2]))
    print(f"ok: {sys.argv[2]}'s tensor came back at its own address")
