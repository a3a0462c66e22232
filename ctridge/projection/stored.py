"""Products with a stored matrix. It is the definition that the matrix-free kernels must equal."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.sparse.linalg import LinearOperator

from ctridge.projection.threads import run_all

ENTRIES_PER_PASS = 100_000  # While a matrix is built, this keeps the temporary arrays in cache.
_BLOCKS, _SHARED_FROM = 4, 1_000_000


def stored_operator(matrix: csc_array, threads: int) -> LinearOperator:
    """`matrix` for SciPy's solvers, with products shared among threads. The result does not depend on their count."""
    cuts = np.linspace(0, matrix.shape[1], _BLOCKS + 1 if matrix.nnz > _SHARED_FROM else 2).astype(int).tolist()
    blocks = []
    for start, stop in pairwise(cuts):  # Built empty and then filled, since SciPy would copy the entries.
        entries, pair = slice(*matrix.indptr[[start, stop]]), []
        for block in (csc_array((matrix.shape[0], stop - start)), csr_array((stop - start, matrix.shape[0]))):
            block.data, block.indices = matrix.data[entries], matrix.indices[entries]
            block.indptr = matrix.indptr[start : stop + 1] - matrix.indptr[start]
            pair.append(block)
        blocks.append((slice(start, stop), *pair))

    def products(vector: np.ndarray, transposed: bool) -> list[np.ndarray]:
        parts = [vector] * len(blocks)

        def multiply(index: int) -> None:
            columns, block, transpose = blocks[index]
            parts[index] = transpose @ vector if transposed else block @ vector[columns]

        run_all(multiply, range(len(blocks)), threads)
        return parts

    return LinearOperator(
        matrix.shape,
        matvec=lambda image: sum(products(image, False)),
        rmatvec=lambda rays: np.concatenate(products(rays, True)),
        dtype=np.float32,
    )
