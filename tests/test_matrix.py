from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from ctridge import CtridgeError, construct_X


def by_definition(size, angles, columns, center, footprint):
    X = np.zeros((len(angles), columns, size, size))
    for view, angle in enumerate(np.deg2rad(angles)):
        width = 1 if footprint == "linear" else max(abs(np.cos(angle)), abs(np.sin(angle)))
        for row, column in np.ndindex(size, size):
            p = (column - (size - 1) / 2) * np.cos(angle) + ((size - 1) / 2 - row) * np.sin(angle) + center
            X[view, :, row, column] = np.maximum(0, 1 - abs(p - np.arange(columns)) / width) / width
    return X.reshape(-1, size * size)


@pytest.mark.parametrize("footprint", ["linear", "joseph"])
@pytest.mark.parametrize(("size", "columns", "center"), [(7, 11, 5), (8, 6, 1.3), (1, 1, 0)])
def test_equals_the_definition(size, columns, center, footprint):
    angles = [-33, 0, 45, 90, 201.5]
    X = construct_X(size, angles, columns, center=center, footprint=footprint)
    assert sparse.issparse(X)
    assert X.dtype == np.float32
    np.testing.assert_allclose(X.toarray(), by_definition(size, angles, columns, center, footprint), atol=1e-6)


def test_equals_the_course_example(data):
    np.testing.assert_allclose(
        construct_X(10, [-33, 1, 42]).toarray(), np.load(data / "course/X_example.npy"), atol=1e-6
    )


@pytest.mark.parametrize(("size", "columns"), [(10, 15), (77, 109), (195, 275)])
def test_default_columns(size, columns):
    assert construct_X(size, [0]).shape == (columns, size * size)


def test_ridge_block_is_the_root_of_tau():
    X, plain = construct_X(6, [10, 80], tau=9).toarray(), construct_X(6, [10, 80]).toarray()
    np.testing.assert_array_equal(X, np.vstack([plain, 3 * np.eye(36)]))


@pytest.mark.parametrize(
    "arguments",
    [(0, [0]), (2.5, [0]), (10**6, [0]), (8, []), (8, [np.nan]), (8, [0], 0), (8, [0], 9, -1), (4096, range(180))],
)
def test_refuses(arguments):
    with pytest.raises(CtridgeError):
        construct_X(*arguments)


def test_command_has_the_defaults_of_construct_X(run):
    assert run("matrix --size 12 --angles 4 --tau 2").stdout == "X_12.npz\n"
    assert (sparse.load_npz("X_12.npz") != construct_X(12, [0, 45, 90, 135], tau=2)).nnz == 0


def test_command_takes_an_angle_file_and_a_detector(run):
    Path("angles.txt").write_text("-33\n1\n42\n")
    run("matrix --size 10 --theta angles.txt --columns 9 --center 3.5 --footprint joseph -o X.npz")
    assert (sparse.load_npz("X.npz") != construct_X(10, [-33, 1, 42], 9, center=3.5, footprint="joseph")).nnz == 0
