"""`ctridge classify`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ctridge import limits
from ctridge.cli import options
from ctridge.cli.console import Console, aligned
from ctridge.cli.values import Number

if TYPE_CHECKING:
    from ctridge.classify.results import AllClasses, TwoClasses

_USELESS = 0.35  # An error rate that is little better than a coin's.
Report = tuple[str, dict[str, object]]


@click.command(short_help="Tell classes apart from a few pixels, by sparse LDA.")
@click.argument("source", required=False, type=options.FILE, metavar="[DATA.npz]")
@click.option("--classes", nargs=2, metavar="A B", help="Two classes to tell apart. Default: each against the rest.")
@click.option(
    "--features",
    type=click.IntRange(1, limits.MAX_NONZEROS),
    metavar="T",
    help=f"Pixels to use. Default: {limits.FEATURES_FOR_TWO} with --classes, else {limits.FEATURES_FOR_ALL}.",
)
@click.option("--standardize", is_flag=True, help="Give each pixel mean 0 and deviation 1. --classes tries both ways.")
@click.option(
    "--threshold",
    type=Number(-1e30, 1e30),
    default=0.0,
    help="If all responses are below it, the answer is unknown. Default: 0.",
)
@click.option("--test-size", type=Number(0.001, 0.999), default=0.33, show_default=True, help="The share to test on.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="For the split. Default: 0.")
@options.output_options("DIR", "The folder to write. Default: the data's name with _classify.")
@options.json_option
def classify(
    source: str | None,
    classes: tuple[str, str] | None,
    features: int | None,
    standardize: bool,
    threshold: float,
    test_size: float,
    seed: int,
    output: str | None,
    overwrite: bool,
    quiet: bool,
    as_json: bool,
) -> None:
    """Train sparse linear classifiers by orthogonal matching pursuit, on the arrays X and y of DATA.npz, and test
    them. With no DATA, use scikit-learn's digits.

    \b
    Examples:
      ctridge classify --classes 1 7
      ctridge classify --standardize --threshold 0.2
    """
    if classes and options.was_given("threshold"):
        raise click.UsageError("--threshold does not apply to --classes, where the sign of the response decides.")
    if classes and classes[0] == classes[1]:
        raise click.UsageError("--classes needs two different classes.")
    from ctridge.classify.labelled import load_labelled
    from ctridge.classify.saving import FOR_ALL, FOR_TWO, save_classes
    from ctridge.classify.trials import all_classes, two_classes
    from ctridge.outputs.destination import Kept
    from ctridge.outputs.names import folder_destination

    console, path = Console(quiet, as_json), None if source is None else Path(source)
    with console.failing(source):
        data, usual = load_labelled(path), f"{path.stem if path else 'digits'}_classify"
        destination = folder_destination(
            output, usual, FOR_TWO if classes else FOR_ALL, overwrite, Kept([path] if path else [])
        )
        destination.check()
        if classes:
            pair = two_classes(data, classes, features, test_size, seed)
            paths, (text, record) = (
                save_classes(pair, destination),
                _pair_report(pair, "standardized" if standardize else "raw"),
            )
        else:
            everything = all_classes(data, features, standardize, threshold, test_size, seed)
            paths, (text, record) = save_classes(everything, destination), _full_report(everything)
    console.report_folder(source, paths, text, record | {"seed": seed})


def _pair_report(found: "TwoClasses", chosen: str) -> Report:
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
            line += (
                " The best pair is {} and {}".format(*trial.best_pair) + f" (errors: {trial.best_pair_errors}{greedy})."
            )
        lines.append(line)
    means = [sum(trial.errors) / len(trial.errors) for trial in (standardized, raw)]
    verdict = "helps" if found.standardizing_helps else "does not help"
    lines.append(f"Standardizing {verdict}: {means[0]:.1f} errors on average, against {means[1]:.1f}.")
    trials = {name: asdict(trial) | {"enough": trial.enough} for name, trial in found.trials.items()}
    return "\n".join(lines), {
        **{"classes": found.classes, "features": len(raw.errors), "standardize": chosen != "raw"},
        **{"trained": found.trained, "tested": tested, "accuracy": 1 - found.trials[chosen].errors[-1] / tested},
        **{"standardizing_helps": found.standardizing_helps, **trials},
    }


def _full_report(found: "AllClasses") -> Report:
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
