import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from helpers import read_rows

from ctridge.classify import figures as classes
from ctridge.classify.labelled import load_labelled
from ctridge.classify.lda import fit_best_pair, fit_path
from ctridge.classify.trials import all_classes, two_classes


@pytest.fixture
def digits():
    pytest.importorskip("sklearn")
    return load_labelled(None)


def blobs(names, features=30, each=40, name="data.npz"):
    """Class k stands out in feature k. The last feature is constant."""
    labels = np.repeat(np.arange(len(names)), each)
    X = np.random.default_rng(0).normal(8 * (labels[:, None] == np.arange(features)), 1)
    X[:, -1] = 3
    np.savez(name, X=X, y=np.array(names)[labels])
    return load_labelled(Path(name))


def test_two_digits(run, digits):
    said = run("classify --classes 1 7").stdout
    rows = read_rows(Path("digits_classify/errors.csv"))
    assert [row["features"] for row in rows] == [str(t) for t in range(1, 11)]
    assert (rows[0]["raw_pixel"], rows[0]["raw_vote"]) == ("19", "1")
    assert int(rows[-1]["raw_errors"]) <= 2
    assert all(words in said for words in ("120 test samples", "pixels are enough", "best pair", "Standardizing helps"))
    assert all(Path("digits_classify", name).exists() for name in ("errors.png", "pixels.png"))


def test_all_digits_average_ninety_percent(report, digits):
    assert np.mean([all_classes(digits, None, False, 0, 0.33, seed).right / 594 for seed in range(5)]) >= 0.9
    record = report("classify -o out")
    rows = read_rows(Path("out/confusion.csv"))
    assert list(rows[0]) == ["true", *"0123456789", "unknown"]
    assert [[int(cell) for cell in list(row.values())[1:]] for row in rows] == record["confusion"]
    assert record["accuracy"] == np.trace(record["confusion"]) / 594


def test_a_threshold_turns_wrong_answers_into_unknown_ones(digits):
    eager, careful, silent = (all_classes(digits, None, True, threshold, 0.33, 0) for threshold in (-1e9, 0.5, 1e9))
    assert (eager.unknown.size, silent.unknown.size) == (0, 594)
    assert careful.right / (594 - careful.unknown.size) > eager.right / 594 + 0.02


def test_the_training_set_is_balanced_and_votes_have_their_sign():
    labels = np.r_[np.zeros(200), np.ones(30)]
    np.savez("data.npz", X=np.random.default_rng(0).normal(5 * np.eye(2, 9)[labels.astype(int)], 1), y=labels)
    found = two_classes(load_labelled(Path("data.npz")), ("1", "0"), 2, 0.3, 0)
    assert 30 < found.trained <= 60
    for trial in found.trials.values():
        assert dict(zip(trial.order, trial.votes, strict=True)) == {1: 1, 0: -1}


def test_standardizing_uses_training_statistics_and_leaves_constant_pixels_out():
    X, positive = blobs(["a", "b"], features=4).X, np.arange(80) < 40
    fitted = fit_path(X, positive, 4, standardize=True)
    assert 3 not in fitted.order
    new = np.random.default_rng(1).normal(50, 9, (7, 4))
    design = [np.c_[np.ones(len(part)), part[:, :3]] for part in (X, new)]
    np.testing.assert_allclose(
        fitted.responses(new)[:, -1], design[1] @ np.linalg.lstsq(design[0], 2.0 * positive - 1)[0]
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_best_pair_is_that_of_a_full_search(seed):
    generator = np.random.default_rng(seed)
    X, positive = (
        generator.standard_normal((30, 4)) @ generator.standard_normal((4, 9)) + generator.random((30, 9)),
        np.arange(30) < 15,
    )
    expected = min(combinations(range(9), 2), key=lambda pair: np.linalg.lstsq(X[:, pair], 2.0 * positive - 1)[1][0])
    assert tuple(fit_best_pair(X, positive, False).order) == expected


def test_labels_stay_text(run, report):
    blobs(["=1+1", "$x_$", "-1", "unknown"])
    assert report("classify data.npz --standardize")["accuracy"] > 0.9
    assert Path("data_classify/confusion.csv").read_text().splitlines()[0] == "true,$x_$,-1,'=1+1,unknown,(unknown)"
    assert report("classify data.npz --classes -1 $x_$")["accuracy"] == 1


@pytest.mark.parametrize("kind", ["digits", "long", "many", "wide", "one"])
def test_the_figures_are_legible(check_text, digits, kind):
    data = {
        "digits": lambda: digits,
        "long": lambda: blobs([f"{k} $a very_ long$ name WWWW" for k in range(5)]),
        "many": lambda: blobs(list(range(40)), 50, 12),
        "wide": lambda: blobs([0, 1], 784),
        "one": lambda: blobs([0, 1], 1),
    }[kind]()
    pair, everything = two_classes(data, data.classes[:2], None, 0.33, 0), all_classes(data, None, False, 0.9, 0.33, 0)
    for draw, found in zip(
        ("errors", "pixels", "confusion", "unknown"), (pair, pair, everything, everything), strict=True
    ):
        check_text(lambda draw=draw, found=found: getattr(classes, f"draw_{draw}")(found))


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"data": np.eye(4), "y": [0, 0, 1, 1]}, "", "no array of numbers X"),
        ({"X": np.eye(4)}, "", "no array y"),
        ({"X": np.eye(4), "y": [0, 1]}, "", "4 samples"),
        ({"X": np.eye(4) * np.nan, "y": [0, 0, 1, 1]}, "", "finite"),
        ({"X": np.eye(4), "y": np.array([0, 0, 1, None])}, "", "Cannot read data.npz"),
        ({"X": np.eye(4), "y": [5] * 4}, "", "1 classes"),
        ({"X": np.eye(4), "y": [0, 1, 2, 3]}, "", "left to train on"),
        ({"X": np.eye(4), "y": [0, 0, 1, 1]}, "--classes 0 2", "no class 2"),
        ({"X": np.eye(4), "y": [0, 0, 1, 1]}, "--features 5", "1 to 4"),
    ],
)
def test_bad_data_are_named(run, arrays, options, message):
    np.savez("data.npz", **arrays)
    assert message in run(f"classify data.npz {options}", status=1).stderr


@pytest.mark.parametrize("options", ["--classes 1 1", "--classes 1 7 --threshold 1", "--test-size 1", "--features 0"])
def test_wrong_usage(run, options):
    assert "Error" in run(f"classify {options}", status=2).stderr


def test_without_scikit_learn_one_line_says_how_to_get_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.datasets", None)
    [line] = run("classify", status=1).stderr.splitlines()
    assert "pip install 'ctridge[digits]'" in line
