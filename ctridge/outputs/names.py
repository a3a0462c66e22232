"""What results are named."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from ctridge.errors import CtridgeError
from ctridge.inputs import Inputs
from ctridge.names import name_of
from ctridge.outputs.destination import Destination, Kept
from ctridge.progress import unsaid


class Place:
    """Where a command's results go: under `-o`, or with none under a free name in the working folder."""

    def __init__(self, output: str | None, overwrite: bool, inputs: Sequence[str]) -> None:
        self.output, self.overwrite, self.keep = output, overwrite, Kept(map(Path, inputs))
        self.is_folder = output is None or output.endswith(("/", os.sep)) or os.path.isdir(output)  # noqa: PTH112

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
        natural = ["sample" if source is None else name_of(source) for source in sources]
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
