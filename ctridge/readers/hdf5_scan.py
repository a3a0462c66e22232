"""Telling the kinds of HDF5 scan apart."""

from pathlib import Path

from ctridge.readers import hdf5
from ctridge.readers.cil import is_cil, read_cil
from ctridge.readers.container import scan_among
from ctridge.readers.exchange import is_exchange, read_exchange
from ctridge.readers.nexus import keyed_data, read_nexus
from ctridge.scan import Scan


def read_hdf5_scan(path: Path, dataset: str | None) -> Scan:
    entries = hdf5.hdf5_entries(path)
    if keyed := keyed_data(path, entries, dataset):
        return read_nexus(path, entries, *keyed)
    if is_cil(entries, dataset):
        return read_cil(path, entries)
    if is_exchange(path, dataset):
        return read_exchange(path, entries)
    if dataset is not None and dataset.strip("/") not in entries:
        hdf5.report_broken_link(path, dataset)
    return scan_among(path, entries, dataset)
