"""`denoise` from file to file. A volume goes to the disk as it is filtered."""

from pathlib import Path
from typing import Any

import numpy as np

from ctridge.errors import CtridgeError
from ctridge.geometry.box import Crop
from ctridge.names import listed_names
from ctridge.outputs.destination import Destination
from ctridge.outputs.finishing import completed, said_clipped
from ctridge.outputs.formats import DERIVED, format_of
from ctridge.outputs.png import write_png
from ctridge.outputs.volume_file import Settings, VolumeFile
from ctridge.readers.levels import Levels, without_levels
from ctridge.volume.driver import Running, run
from ctridge.volume.filtering import Filter
from ctridge.volume.job import Slab
from ctridge.workflows.denoise import Work, opened


def denoise_file(
    source: Path, destination: Destination, filter: Filter, per_slice: bool, how: Running, crop: Crop, levels: Levels
) -> tuple[list[Path], dict[str, Any]]:
    """Returns the paths written, and what was measured and done."""
    (image, inputs), shown = opened(source), levels.window
    destination.keep.add(inputs.reached())
    (count, *page), output = image.pages.shape, destination.check()[0]
    kind, derived = format_of(output), output.suffix.lower() == f".{DERIVED}"
    if kind.is_picture and count > 1:
        raise CtridgeError(f"{source} has {count} slices, but a PNG file holds one.\nWrite a .tif, .npy or .h5 file.")
    if derived and levels.is_integer:
        raise CtridgeError("--dtype does not apply to --format dcm, which stores its values as the input does.")
    if derived:
        from ctridge.outputs.dicom import DicomSeries

        DicomSeries.check_sources(source, image.sources)
    work = Work(str(source), image, filter, per_slice, how, crop, kind.working_bytes(tuple(page), levels))
    levels = work.windowed(levels)
    work.made_from = source, listed_names(source, inputs.states), levels
    with destination.drafts() as drafts:
        if kind.is_picture:
            settings = _write_picture(drafts[0], work, levels)
        else:
            work.settle()
            file = kind.create(drafts[0], work.shape, image.pixel_size, work.settings() | levels.settings())
            if derived:
                assert isinstance(file, DicomSeries)
                file = file.derived_from(image.sources, work.job.crop)
            settings = _stream(file, work, how)
            for draft in drafts[1:]:
                write_png(draft, work.picture(file.read(count // 2), shown), without_levels(settings))
        paths = destination.publish(drafts)
    stored = {name: settings[name] for name in ("crop", *levels.settings(), "clipped") if name in settings}
    return paths, work.record() | {"slices": count, "shape": work.shape[-2:]} | stored


def _stream(file: VolumeFile, work: Work, how: Running) -> Settings:
    noises, clipped = list[np.ndarray](), list[int]()

    def write(slab: Slab) -> None:
        clipped.extend(file.write(slab.first, slab.images))
        noises.append(slab.records)

    run(work.job, range(file.slices), write, how, file.path.parent)
    work.finish(np.concatenate(noises))
    return completed(file, work.settings() | file.levels.settings(), sum(clipped))


def _write_picture(path: Path, work: Work, levels: Levels) -> Settings:
    """With no `levels` asked for, an 8- or 16-bit image keeps its own."""
    page, image = work.in_memory().reshape(work.shape[-2:]), work.image
    levels, kind = levels if levels.window else image.levels, image.pages.take(0, [0]).dtype
    settings = work.settings() | levels.settings()
    if levels.is_integer:
        pixels, clipped = levels.encoded(page)
        settings |= said_clipped(levels, clipped, page.shape)
    elif kind.kind == "u" and kind.itemsize <= 2 and not levels.window:
        pixels = np.rint(page).clip(0, np.iinfo(kind).max).astype(kind.name)
    else:
        pixels = work.picture(page, levels.window)
    write_png(path, pixels, settings)
    return settings
