"""What results are named."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from ctridge.errors import CtridgeError, check_choice
from ctridge.inputs import Inputs
from ctridge.names import name_of
from ctridge.outputs.destination import Destination, Kept
from ctridge.outputs.formats import DERIVED, FOLDER_SUFFIXES, FORMATS, SUFFIXES
from ctridge.progress import unsaid


class Place:
    """Where a command's results go: under `-o`, or with none under a free name in the working folder."""

    def __init__(self, output: str | None, overwrite: bool, inputs: Sequence[str]) -> None:
        self.output, self.overwrite, self.keep = output, overwrite, Kept(map(Path, inputs))
        self.is_folder = output is None or output.endswith(("/", os.sep)) or os.path.isdir(output)  # noqa: PTH112
        self.is_folder &= Path(output or "").suffix.lower() not in FOLDER_SUFFIXES

    def formats(self, kind: str | None, allowed: Collection[str], inputs: int = 1) -> list[str]:
        """The suffixes of what a folder gets with `--format kind`. A file must have one of those `allowed`."""
        output, suffix = self.output, Path(self.output or "").suffix.lower()[1:]
        if output == "":
            raise CtridgeError("The path of -o is empty.")
        if allowed and DERIVED not in allowed and DERIVED in (kind, None if self.is_folder else suffix):
            raise CtridgeError("Only denoise writes DICOM, from a DICOM input.\nChoose another format.")
        if kind is not None:
            check_choice("--format", kind, [name for name in FORMATS if name in allowed])
        if allowed and not self.is_folder:
            if inputs > 1:
                raise CtridgeError(f"Several inputs need a folder: end -o {output} with /.")
            if suffix not in allowed:
                ends = f"{kind}" if kind else ", .".join(allowed)
                raise CtridgeError(f"-o {output} must end in .{ends}, or in / for a folder.")
            if kind and kind != SUFFIXES[suffix]:
                raise CtridgeError(f"--format {kind} does not match -o {output}.")
        return [kind or "tif", "png"]

    def protect(self, sources: Sequence[str], read: Callable[[Path], object]) -> None:
        """Keep all that `read` reaches from these sources, as far as it gets, before any result may replace it."""
        for source in sources if self.overwrite else ():
            # Each says what it has to say when its turn comes.
            with unsaid(), suppress(CtridgeError, MemoryError), Inputs().watching() as inputs:
                self.keep.add(inputs.reached())
                read(Path(source))

    def files(self, stem: str, suffixes: Sequence[str]) -> Destination:
        """The file `output` or, if that is a folder, one file in it for each suffix."""
        if not self.is_folder:
            return self._named(lambda _: [Path(str(self.output))])
        folder, distinct = self.output or "", dict.fromkeys(suffixes)
        return self._named(lambda number: [Path(folder, f"{stem}{number}.{suffix}") for suffix in distinct])

    def folder(self, usual: str, names: Sequence[str]) -> Destination:
        """These `names` in the folder `output`, or with none in the `usual` one. They are free now."""
        destination = self._named(lambda number: [Path(self.output or usual + number, name) for name in names])
        destination.check()
        return destination

    @staticmethod
    def stems(sources: Sequence[str | None]) -> list[str]:
        """A name for each scan's results. Scans that share one get their folder's too or, failing that, a number."""
        natural = ["sample" if source is None else _stem_of(source) for source in sources]
        counts = Counter(stem.casefold() for stem in natural)
        for index, (source, stem) in enumerate(zip(sources, natural, strict=True)):
            if source and counts[stem.casefold()] > 1:
                folders = [part for part in Path(source).parent.parts if part not in (stem, "..", os.sep)]
                natural[index] = "_".join([*folders[-1:], stem])
        taken, stems = {stem.casefold() for stem in natural}, dict[str, str]()
        for stem in natural:
            if stem.casefold() in stems:
                stem = next(name for number in count(2) if (name := f"{stem}_{number}").casefold() not in taken)
                taken.add(stem.casefold())
            stems[stem.casefold()] = stem
        return list(stems.values())

    def _named(self, names: Callable[[str], list[Path]]) -> Destination:
        return Destination(names, self.output is None, self.overwrite, self.keep)


def _stem_of(source: str) -> str:
    name = Path(name_of(source))
    return name.stem if name.suffix.lower() in FOLDER_SUFFIXES else str(name)
