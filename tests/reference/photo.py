"""Check photo.cu's blur and histogram, run by `streamexec run`, against SciPy and NumPy.

Needs numpy, scipy and pillow, and scikit-image for the default photograph.
"""

import argparse
import importlib.resources
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

# Height, width and channels.
Pixels = NDArray[np.uint8]

# Rounding to a level accounts for 0.5, and single precision for the rest.
BLUR_TOLERANCE = 0.501
TILE = 32
SOURCE = Path(__file__).resolve().parent.parent.parent / "crates/examples/kernels/photo.cu"


@dataclass(frozen=True)
class Kernels:
    """The kernels of one source file, on one device."""

    command: str
    source: Path
    device: str

    def run(self, kernel: str, grid: str, block: str, arguments: list[str]) -> str:
        """Run a kernel, and return the device and the time that the command reports."""
        line = [self.command, "run", "--grid", grid, "--block", block]
        line += ["--device", self.device, "--", str(self.source), kernel, *arguments]
        done = subprocess.run(line, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{kernel} ended with status {done.returncode}:\n{done.stderr}")
        facts = (text.partition(": ") for text in done.stderr.splitlines())
        return ", ".join(value for key, _, value in facts if key in ("device", "time"))


def read(path: Path) -> Pixels:
    """Read a picture with Pillow."""
    with Image.open(path) as image:
        return np.atleast_3d(np.asarray(image))


def sizes(pixels: Pixels) -> list[str]:
    """Give the width, height and channels as kernel arguments."""
    height, width, channels = pixels.shape
    return [f"i32:{width}", f"i32:{height}", f"i32:{channels}"]


def check_blur(kernels: Kernels, path: Path, sigma: float, result: Path) -> bool:
    """Compare the blur with SciPy's, which is worked out in double precision."""
    pixels = read(path)
    height, width, channels = pixels.shape
    grid = f"{-(-width // TILE)},{-(-height // TILE)}"
    files = [f"in:{path}", f"out:u8:{height}x{width}x{channels}:{result}"]
    where = kernels.run("blur", grid, "32,8", [*files, *sizes(pixels), f"f32:{sigma}"])
    expected = gaussian_filter(pixels.astype(np.float64), sigma=(sigma, sigma, 0))
    difference = float(np.abs(read(result) - expected).max())
    print(f"  blur, sigma {sigma}: largest difference {difference:.5f} [{where}]")
    return difference <= BLUR_TOLERANCE


def check_histogram(kernels: Kernels, path: Path, result: Path) -> bool:
    """Compare the histogram with NumPy's."""
    pixels = read(path)
    channels = pixels.shape[2]
    files = [f"in:{path}", f"out:u32:{channels}x256:{result}"]
    where = kernels.run("histogram", "64", "256", [*files, *sizes(pixels)])
    planes = (pixels[:, :, channel].ravel() for channel in range(channels))
    expected = np.stack([np.bincount(plane, minlength=256) for plane in planes])
    difference = int(np.abs(np.load(result).astype(np.int64) - expected).max())
    print(f"  histogram: largest difference {difference} [{where}]")
    return difference == 0


def pictures(photograph: Path, folder: Path) -> Iterator[tuple[Path, float]]:
    """Yield the photograph, then parts of it with other channels, each with a sigma."""
    with Image.open(photograph) as image:
        whole = folder / "whole.png"
        plain = image.format == "PNG" and "transparency" not in image.info
        # The file's own bytes are used where Pillow reads what the kernel gets.
        if plain and image.mode in ("RGB", "RGBA") and photograph.read_bytes()[24] == 8:
            shutil.copyfile(photograph, whole)
        else:
            Image.fromarray(np.asarray(image.convert("RGB"))).save(whole)
    yield whole, 2.5

    rgb = read(whole)[:, :, :3]
    rgba = np.dstack([rgb, rgb[::-1, ::-1, :1]])
    # No side is a multiple of the tile, and the last part is smaller than its blur.
    parts = [
        ("grey", rgb[:301, :203, 1], 8.0),
        ("grey-alpha", rgba[:97, :333, 2:], 0.7),
        ("rgba", rgba[:250, :131], 4.0),
        ("sliver", rgb[:3, :5], 6.0),
    ]
    for name, pixels, sigma in parts:
        path = folder / f"{name}.png"
        Image.fromarray(pixels).save(path)
        yield path, sigma


def main() -> int:
    """Run every comparison, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the streamexec command")
    parser.add_argument("device", help="host, cuda:0, ...")
    parser.add_argument(
        "photograph", type=Path, nargs="?", help="default: scikit-image's astronaut"
    )
    parser.add_argument("--source", type=Path, default=SOURCE, help="photo.cu")
    parser.add_argument("--keep", type=Path, help="a folder to leave the pictures in")
    options = parser.parse_args()
    kernels = Kernels(options.command, options.source, options.device)
    photograph = options.photograph or Path(
        str(importlib.resources.files("skimage") / "data" / "astronaut.png")
    )

    results = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for path, sigma in pictures(photograph, folder):
            shape = "x".join(map(str, read(path).shape))
            print(f"{photograph.name}, {path.stem} ({shape})")
            blurred = folder / f"{path.stem}-blurred.png"
            counts = folder / f"{path.stem}-counts.npy"
            results.append(check_blur(kernels, path, sigma, blurred))
            results.append(check_histogram(kernels, path, counts))
    verdict = "ok" if all(results) else "MISMATCH"
    print(f"{verdict}: {sum(results)} of {len(results)} results match SciPy and NumPy")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
