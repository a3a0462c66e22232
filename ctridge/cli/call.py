"""One call of a command: checking that its options go together, opening its inputs, and placing their results."""

import gc
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ctridge import limits
from ctridge.cli.console import Console
from ctridge.cli.options import DESCRIBING
from ctridge.corrections.table import Control
from ctridge.errors import CtridgeError

if TYPE_CHECKING:
    from ctridge.outputs.destination import Destination
    from ctridge.scan import Scan

Made = tuple[list[Path], dict[str, Any]]  # The files written, and the rest of the JSON record.


class Call(Console):
    """Takes the options for the output, and those that describe a scan, out of `given`."""

    def __init__(self, given: dict[str, Any], suffixes: Collection[str] = (), inputs: Sequence[str] = ()) -> None:
        """An output that is not a folder must have one of the `suffixes`, if there are any."""
        super().__init__(given.pop("quiet"), given.pop("json", False))
        from ctridge.outputs.names import Place

        self.place = Place(given.pop("output"), given.pop("overwrite"), inputs)
        with as_usage():
            self.formats = self.place.formats(given.pop("format", None), suffixes, len(inputs))
        if window := given.get("window"):
            refuse(window[0] >= window[1], f"--window needs LOW below HIGH, not {window[0]:g} and {window[1]:g}.")
        if "slices" in given:
            self.description, self._views = {name: given.pop(name) for name in DESCRIBING}, given["angles"]
            self._check_description(given)

    def _check_description(self, given: dict[str, Any]) -> None:
        theta, even, center = (self.description[name] for name in ("theta", "angle_range", "center"))
        refuse(theta is not None and even, "Give the angles by --theta or by --range, not both.")
        refuse(self.description["fan"] and self.description["cone"], "Give the beam by --fan or by --cone, not both.")
        refuse(self.description["endpoint"] and not even, "--endpoint applies only to --range.")
        with as_usage():
            Control.taken(dict(given), strict=True)
        if "taus" not in given:
            hint = "Write a fraction with a point, as in 295.5."
            refuse(isinstance(center, list), f"Only sweep takes a list for --center. {hint}")
            refuse(isinstance(self._views, list), "Only sweep takes a list for --angles.")

    def open_scan(self, source: str | None, memory: int | None = None) -> Scan:
        from ctridge.workflows.load import load_scan

        if source is None:
            views = ", ".join(map(str, self._views)) if isinstance(self._views, list) else self._views
            self.note(f"No scan given: using the built-in sample at {views or limits.SAMPLE_VIEWS_USED} views.")
        scan = load_scan(source, **self.description, memory=memory)
        self.place.keep.add(scan.inputs.reached())
        return scan

    @contextmanager
    def scan_and_folder(
        self, source: str | None, command: str, names: Sequence[str]
    ) -> Iterator[tuple[Scan, Destination]]:
        output = str(self.place.output)
        is_figure = not self.place.is_folder and Path(output).suffix.lower()[1:] in limits.FIGURE_FORMATS
        refuse(is_figure, f"{command} writes a folder, so -o {output} cannot be a figure. See --figure-format.")
        with self.failing(source):
            yield self.open_scan(source), self.place.folder(f"{self.place.stems([source])[0]}_{command}", names)

    def each(self, sources: Sequence[Any], work: Callable[[Any, str], Made]) -> None:
        """`work` gets each source, and a name for its results. One that fails is reported, and the others finish."""
        failed = False
        for place, (source, stem) in enumerate(zip(sources, self.place.stems(sources), strict=True), 1):
            self.next_scan()
            if len(sources) > 1:
                gc.collect(1)  # The last one's figure holds its arrays in cycles.
                self.note(f"Scan {place} of {len(sources)}: {source}")
            try:
                with self.failing(source):
                    paths, record = work(source, stem)
            except SystemExit:
                failed = True
                continue
            self.place.keep.add(paths)
            self.report_files(source, paths[0], paths[1] if paths[1:] else None, paths[0], record)
        if failed:
            raise SystemExit(1)


def refuse(wrong: object, message: str) -> None:
    if wrong:
        raise click.UsageError(message)


@contextmanager
def as_usage() -> Iterator[None]:
    """Options that do not go together are wrong usage, not a failed scan."""
    try:
        yield
    except CtridgeError as error:
        raise click.UsageError(str(error)) from error
