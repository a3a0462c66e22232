"""Messages, progress bars and reports."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ctridge.errors import CtridgeError, percent
from ctridge.limits import DETAIL_WIDTH, FEATURE_WIDTH
from ctridge.option import plain_value
from ctridge.progress import Progress, no_progress, progress_bar

if TYPE_CHECKING:
    from logging import LogRecord

    from ctridge.result import Result


class Console:
    """Reports go to standard output, and all else to standard error."""

    def __init__(self, quiet: bool, as_json: bool = False) -> None:
        import logging

        self.as_json, self.started = as_json, time.perf_counter()
        self.progress: Progress = progress_bar if sys.stderr.isatty() and not quiet else no_progress
        self._log = logging.getLogger("ctridge")
        self._log.setLevel(logging.WARNING if quiet else logging.INFO)
        handler = logging.StreamHandler()
        self._said = dict[str, None]()
        handler.addFilter(self._kept)
        self._log.addHandler(handler)
        click.get_current_context().call_on_close(lambda: self._log.removeHandler(handler))

    def _kept(self, record: LogRecord) -> bool:
        """A scan's files may be opened, and its rows corrected, several times. What that shows is said once."""
        is_new = record.getMessage() not in self._said
        self._said[record.getMessage()] = None
        return is_new

    @property
    def warnings(self) -> list[str]:
        return [one.removeprefix("Warning: ") for one in self._said if one.startswith("Warning: ")]

    def next_scan(self) -> None:
        self.started, self._said = time.perf_counter(), {}

    def note(self, message: str) -> None:
        self._log.info("%s", message)

    def warn(self, message: str) -> None:
        self._log.warning("Warning: %s", message)

    def report(self, text: object, record: dict[str, object]) -> None:
        """`text` for people, or with --json the `record` on one line."""
        import json

        click.echo(json.dumps(record) if self.as_json else os.fsencode(str(text)))

    def describe(self, result: Result) -> None:
        """One line on how an image was made, and a warning if its solve did not finish."""
        settings = result.recipe.settings().items()
        parts = [name.replace("_", " ") + f" {plain_value(value)}" * (value is not True) for name, value in settings]
        parts += [f"{result.views} views", " x ".join(map(str, result.shape))]
        warning = None if result.converged else result.recipe.shortfall(result.iterations)
        if result.iterations:
            parts.append(f"{result.iterations} steps" + " (the limit)" * (not result.converged and not warning))
        scores = ("PSNR {:.2f} dB", result.psnr), ("SSIM {:.3f}", result.ssim)
        parts += [form.format(score) for form, score in scores if score]
        self.note(f"{result.recipe.title}: {', '.join(parts)}.")
        if result.contrast_loss is not None:
            self.note(contrast_cost(result))
        if warning:
            self.warn(warning)

    def report_files(self, source: str | None, output: Path, preview: Path | None, text: object, record: Any) -> None:
        files = {"input": source, "output": str(output), "preview": preview and str(preview)}
        self.report(
            text, files | record | {"warnings": self.warnings, "seconds": round(time.perf_counter() - self.started, 3)}
        )

    def report_folder(self, source: str | None, paths: Sequence[Path], text: str, record: dict[str, object]) -> None:
        self.note(f"Wrote {paths[0]}, with {', '.join(path.name for path in paths[1:])} beside it.")
        self.report_files(source, paths[0].parent, paths[0], text, record)

    @contextmanager
    def failing(self, source: str | None) -> Iterator[None]:
        """Report an input that could not be processed, and exit."""
        try:
            yield
        except (CtridgeError, MemoryError) as error:
            click.echo(f"Error: {failure_message(error)}", err=True)
            if self.as_json:
                self.report("", {"input": source, "error": failure_message(error)})
            raise SystemExit(1) from error


def failure_message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory.\nUse --bin, a smaller --size or --memory, or --projector matrix-free."
    return str(error)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table with its first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]) for row in rows)
    return "\n".join(map(str.rstrip, lines))


def contrast_cost(result: Result) -> str:
    small, large = percent(result.contrast_loss or 0), percent(result.value_loss or 0)
    return (
        f"Ridge at tau = {result.tau:g} takes about {small} of the contrast of a detail {DETAIL_WIDTH} pixels wide, "
        f"and {large} of the value of a feature {FEATURE_WIDTH} wide."
    )


def result_record(result: Result) -> dict[str, object]:
    scores = {} if result.rmse is None else {"rmse": result.rmse, "psnr": result.psnr, "ssim": result.ssim}
    losses = {"contrast_loss": result.contrast_loss, "value_loss": result.value_loss}
    cost = {name: round(loss, 4) for name, loss in losses.items() if loss is not None}
    return {**result.settings(), **cost, **scores}
