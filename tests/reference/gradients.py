"""Compares the conjugate-gradients example with SciPy's direct solver.

usage: gradients.py PROGRAM

The source term is scikit-image's photograph "camera", so there are 262,144 unknowns.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
from scipy import sparse
from scipy.sparse.linalg import spsolve


def main() -> None:
    source = np.asarray(skimage.data.camera(), dtype=np.float64) / 255  # type: ignore[no-untyped-call]
    side = len(source)
    line = sparse.csr_array(2 * np.eye(side) - np.eye(side, k=1) - np.eye(side, k=-1))
    expected = spsolve(sparse.kronsum(line, line, format="csc"), source.ravel())
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("source", "solution")]
        source.tofile(files[0])
        subprocess.run([sys.argv[1], *files], check=True)
        found = np.fromfile(files[1])
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    print(f"relative difference from SciPy: {error:.1e}")
    sys.exit(0 if error < 1e-9 else 1)


if __name__ == "__main__":
    main()
