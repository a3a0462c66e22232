"""`ctridge classify`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.call import Call, refuse
from ctridge.cli.console import aligned
from ctridge.cli.options import option
from ctridge.cli.values import Number
from ctridge.provenance import command_line

if TYPE_CHECKING:
    from ctridge.classify.results import AllClasses, TwoClasses

_USELESS = 0.35  # An error rate that is little better than a coin's.
_FEATURES = f"Pixels to use. Default: {limits.FEATURES_FOR_TWO} with --classes, else {limits.FEATURES_FOR_ALL}."
Report = tuple[str, dict[str, object]]


@click.command(short_help="Tell classes apart from a few pixels, by sparse LDA.")
@click.argument("source", required=False, type=options.FILE, metavar="[DATA.npz]")
@option("--classes A B", str, "Two classes to tell apart. Default: each against the rest.")
@option("--features T", click.IntRange(1, limits.MAX_NONZEROS), _FEATURES)
@option("--standardize", None, "Give each pixel mean 0 and deviation 1. --classes tries both ways.")
@option("--threshold X", Number(-1e30, 1e30), "If all responses are below it, the answer is unknown. Default: 0.")
@option("--test-size SHARE", Number(0.001, 0.999), "The share to test on. Default: 0.33.", default=0.33)
@option("--seed N", options.SEED, "For the split. Default: 0.", default=0)
@options.folder_options("classify")
def classify(source: str | None, classes: Any, standardize: bool, threshold: float | None, **given: Any) -> None:
    """Train sparse linear classifiers by orthogonal matching pursuit, on the arrays X and y of DATA.npz, and test
    them. With no DATA, use scikit-learn's digits.

    \b
    Examples:
      ctridge classify --classes 1 7
      ctridge classify --standardize --threshold 0.2
    """
    refuse(classes and threshold is not None, "--threshold does not apply to --classes: the response's sign decides.")
    refuse(classes and classes[0] == classes[1], "--classes needs two different classes.")
    call = Call(given, inputs=[source] if source else [])
    from ctridge.classify import labelled, saving, trials

    with call.failing(source):
        data = labelled.load_labelled(None if source is None else Path(source))
        names = saving.FOR_TWO if classes else saving.FOR_ALL
        destination = call.place.folder(f"{Path(source or 'digits').stem}_classify", names)
        inputs = [] if source is None else [Path(source).name]
        stated = {"classes": classes, "standardize": standardize, "threshold": threshold, **given}
        settings = {"inputs": inputs, "command": command_line("classify", inputs, stated)}
        if classes:
            pair = trials.two_classes(data, classes, **given)
            paths, (text, record) = saving.save(pair, destination, settings), _pair_report(pair, standardize)
        else:
            rest = trials.all_classes(data, standardize=standardize, threshold=threshold or 0.0, **given)
            paths, (text, record) = saving.save(rest, destination, settings), _full_report(rest)
    call.report_folder(source, paths, text, record | {"seed": given["seed"]})


def _pair_report(found: TwoClasses, standardize: bool) -> Report:
    (raw, standardized), tested = found.trials.values(), found.trials["raw"].tested
    rows = [["pixels", "raw errors", "adds", "standardized errors", "adds"]]
    for step in range(len(raw.errors)):
        rows.append([str(step + 1)])
        for trial in (raw, standardized):
            added = f"{trial.order[step]} {'+' if trial.votes[step] > 0 else '-'}" if step < len(trial.order) else ""
            rows[-1] += [str(trial.errors[step]), added]
    lines = [aligned(rows), "", f"Errors are among {tested} test samples. A + votes for {found.classes[0]}."]
    for name, trial in found.trials.items():
        pixels = f"{trial.enough} pixels are" if trial.enough > 1 else "1 pixel is"
        line = f"{name.capitalize()}: {pixels} enough (errors: {trial.errors[trial.enough - 1]})."
        if min(trial.errors) > _USELESS * tested:
            line = f"{name.capitalize()}: no listed number of pixels tells the classes apart."
        if len(trial.best_pair) == 2:
            greedy = f", against {trial.errors[1]} for the first two" if trial.errors[1:] else ""
            first, second = trial.best_pair
            line += f" The best pair is {first} and {second} (errors: {trial.best_pair_errors}{greedy})."
        lines.append(line)
    means = [sum(trial.errors) / len(trial.errors) for trial in (standardized, raw)]
    verdict = "helps" if found.standardizing_helps else "does not help"
    lines.append(f"Standardizing {verdict}: {means[0]:.1f} errors on average, against {means[1]:.1f}.")
    chosen = standardized if standardize else raw
    trials = {name: asdict(trial) | {"enough": trial.enough} for name, trial in found.trials.items()}
    return "\n".join(lines), {
        **{"classes": found.classes, "features": len(raw.errors), "standardize": standardize},
        **{"trained": found.trained, "tested": tested, "accuracy": 1 - chosen.errors[-1] / tested},
        **{"standardizing_helps": found.standardizing_helps, **trials},
    }


def _full_report(found: AllClasses) -> Report:
    unknown, accuracy = found.unknown.size, found.right / found.tested
    text = (
        f"{aligned([[str(cell) for cell in row] for row in found.table()])}\n\n"
        f"Of {found.tested} test samples, {found.right} are right ({100 * accuracy:.1f} %), "
        f"{found.tested - found.right - unknown} wrong and {unknown} unknown."
    )
    return text, {
        **{"classes": found.data.classes, "features": found.features, "standardize": found.standardized},
        **{"threshold": found.threshold, "tested": found.tested, "accuracy": accuracy, "unknown": unknown},
        "confusion": found.confusion.tolist(),
    }
