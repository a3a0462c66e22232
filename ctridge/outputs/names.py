"""What results are named."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from ctridge.outputs.destination import Destination, Kept


def is_folder(output: str | None) -> bool:
    """Whether `-o` names a folder. With no `-o`, results go to the working one."""
    return output is None or output.endswith(("/", os.sep)) or os.path.isdir(output)  # noqa: PTH112  Never raises.


def stem_of(source: str | None) -> str:
    """What a scan's results are named after."""
    if source is None:
        return "sample"
    path = Path(source)
    if os.path.isfile(path):  # noqa: PTH113
        return path.stem
    folder = next(filter(os.path.isdir, (path, *path.parents)), path)  # For a glob, the folder that it searches.
    return folder.resolve().name or "scan"


def distinct_stems(sources: Sequence[str | None]) -> list[str]:
    """A name for each scan's results. Scans that share one get their folder's name too or, failing that, a number."""
    natural = [stem_of(source) for source in sources]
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


def file_destination(
    output: str | None, stem: str, suffixes: Sequence[str], overwrite: bool, keep: Kept
) -> Destination:
    """The file `output`, or if that is a folder, one file in it for each suffix."""
    if not is_folder(output):
        return Destination(lambda _: [Path(str(output))], False, overwrite, keep)
    return Destination(
        lambda number: [Path(output or "", f"{stem}{number}.{suffix}") for suffix in dict.fromkeys(suffixes)],
        output is None,
        overwrite,
        keep,
    )


def folder_destination(
    output: str | None, usual: str, names: Sequence[str], overwrite: bool, keep: Kept
) -> Destination:
    """These `names` in the folder `output`, or with none in the `usual` one."""
    return Destination(
        lambda number: [Path(output or usual + number, name) for name in names], not output, overwrite, keep
    )
