"""What `ctridge reconstruct --angles 64 --tau 100` does, as a NumPy user would write it."""

import imageio.v3 as iio
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

M, COLUMNS = 195, 275


def problem() -> tuple[sparse.csc_array, np.ndarray]:
    saved = np.load("sample.npz")
    down, across = np.indices((M, M)).reshape(2, -1) - (M - 1) / 2
    rows, weights = [], []
    for view, angle in enumerate(np.deg2rad(saved["angles"])):
        position = across * np.cos(angle) - down * np.sin(angle) + (COLUMNS - 1) / 2
        left, width = np.floor(position), max(abs(np.cos(angle)), abs(np.sin(angle)))
        for column in (left, left + 1):
            rows.append(view * COLUMNS + np.clip(column, 0, COLUMNS - 1).astype(int))
            weights.append(np.maximum(1 - np.abs(position - column) / width, 0) / width)
    entries = np.concatenate(weights), (np.concatenate(rows), np.tile(np.arange(M * M), len(rows)))
    return sparse.csc_array(entries, shape=(saved["y"].size, M * M), dtype=np.float32), saved["y"].ravel()


def solve(X: sparse.csc_array, y: np.ndarray, tau: float) -> np.ndarray:
    system = sparse.vstack([X, np.sqrt(tau) * sparse.eye_array(M * M, format="csc")], dtype=np.float32)
    target = np.concatenate([y, np.zeros(M * M, np.float32)])
    return lsqr(system, target, atol=1e-5, btol=1e-5, iter_lim=1000 if tau else 200)[0].reshape(M, M)


if __name__ == "__main__":
    image = solve(*problem(), 100)
    iio.imwrite("plain.png", (255 * np.clip(image / image.max(), 0, 1)).astype(np.uint8))
