"""Sparse LDA on labelled samples: two classes against each other, or each against the rest."""

import math

import numpy as np

from ctridge.arrays import Indices
from ctridge.classify.lda import Discriminant, balanced, fit_best_pair, fit_path
from ctridge.classify.results import AllClasses, Labelled, Trial, TwoClasses
from ctridge.errors import CtridgeError, check_count
from ctridge.limits import FEATURES_FOR_ALL, FEATURES_FOR_TWO, MAX_CLASSES


def two_classes(
    data: Labelled, classes: tuple[str, str], features: int | None, test_size: float, seed: int
) -> TwoClasses:
    """The first class has the target +1, and the second −1."""
    for name in classes:
        if name not in data.classes:
            listed = ", ".join(data.classes[:20]) + ", …" * (len(data.classes) > 20)
            raise CtridgeError(f"There is no class {name} in {data.name}, only {listed}.")
    features, generator = _features(data, features, FEATURES_FOR_TWO), np.random.RandomState(seed)
    wanted = [data.classes.index(name) for name in classes]
    train, test = _split(data, wanted, test_size, generator)
    train = train[balanced(data.labels[train] == wanted[0], generator)]
    X, positive = data.X[train], data.labels[train] == wanted[0]

    def errors(fitted: Discriminant) -> list[int]:
        wrong = (fitted.responses(data.X[test]) >= 0) != (data.labels[test, None] == wanted[0])
        return [int(count) for count in wrong.sum(axis=0)]

    def trial(standardize: bool) -> Trial:
        path, pair = fit_path(X, positive, features, standardize), fit_best_pair(X, positive, standardize)
        votes = np.where(path.weights[:, -1] > 0, 1, -1)
        order, paired = tuple(path.order.tolist()), tuple(pair.order.tolist())
        return Trial(tuple(errors(path)), order, tuple(votes.tolist()), paired, errors(pair)[0], test.size)

    means = X[positive].mean(axis=0), X[~positive].mean(axis=0)
    return TwoClasses(data, classes, train.size, means, {"raw": trial(False), "standardized": trial(True)})


def all_classes(
    data: Labelled, features: int | None, standardize: bool, threshold: float, test_size: float, seed: int
) -> AllClasses:
    """The largest response wins. If all are below `threshold`, the answer is unknown."""
    count = len(data.classes)
    if not 2 <= count <= MAX_CLASSES:
        raise CtridgeError(f"{data.name} has {count} classes, but one against the rest takes 2 to {MAX_CLASSES}.")
    features, generator = _features(data, features, FEATURES_FOR_ALL), np.random.RandomState(seed)
    train, test = _split(data, list(range(count)), test_size, generator)
    tested, responses = data.X[test], np.empty((test.size, count))
    for label in range(count):
        own, others = train[data.labels[train] == label], train[data.labels[train] != label]
        # A class that outnumbers the rest keeps all its samples, and the others are drawn more than once.
        drawn = np.concatenate([own, np.resize(generator.permutation(others), own.size)])
        fitted = fit_path(data.X[drawn], data.labels[drawn] == label, features, standardize)
        responses[:, label] = fitted.responses(tested)[:, -1]
    answers = np.where(responses.max(axis=1) < threshold, count, responses.argmax(axis=1))
    confusion = np.zeros((count, count + 1), np.intp)
    np.add.at(confusion, (data.labels[test], answers), 1)
    return AllClasses(data, features, standardize, threshold, confusion, test[answers == count])


def _features(data: Labelled, features: int | None, usual: int) -> int:
    if features is None:
        return min(usual, data.X.shape[1])
    check_count(f"--features for {data.name}", features, data.X.shape[1])
    return features


def _split(
    data: Labelled, wanted: list[int], test_size: float, generator: np.random.RandomState
) -> tuple[Indices, Indices]:
    """The samples of these classes to train on, and to test on, as scikit-learn's `train_test_split` draws them."""
    samples = generator.permutation(np.flatnonzero(np.isin(data.labels, wanted)))
    test, train = np.split(samples, [math.ceil(test_size * samples.size)])
    if missing := set(wanted) - set(data.labels[train].tolist()):
        raise CtridgeError(
            f"No sample of class {data.classes[min(missing)]} in {data.name} is left to train on.\n"
            "Use a smaller --test-size, or another --seed."
        )
    return train, test
