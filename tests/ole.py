"""Writing a small OLE2 container, which olefile only reads."""

import struct
from pathlib import Path

import numpy as np

END, FREE, TABLE = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD


class Sectors:
    def __init__(self, size):
        self.size, self.content, self.chain = size, bytearray(), []

    def add(self, content):
        """Returns its first sector."""
        first, count = len(self.chain), max(1, -(-len(content) // self.size))
        self.chain += [*range(first + 1, first + count), END]
        self.content += content.ljust(count * self.size, b"\0")
        return first

    def table(self):
        return np.array(self.chain + [FREE] * (-len(self.chain) % 128), "<u4").tobytes()


def write_ole(path, streams):
    large, small = Sectors(512), Sectors(64)
    entries = {"": {"kind": 5}}
    for name, values in streams.items():
        group, content = name.rpartition("/")[0], np.asarray(values).tobytes()
        entries.setdefault(group, {"kind": 1})
        start = (large if len(content) >= 4096 else small).add(content)
        entries[name] = {"kind": 2, "start": start, "size": len(content)}
    entries[""] |= {"start": large.add(bytes(small.content)), "size": len(small.content)}
    for index, (name, entry) in list(enumerate(entries.items()))[1:]:
        parent = entries[name.rpartition("/")[0]]
        entry["right"], parent["child"] = parent.get("child", FREE), index
    directory = b""
    for name, entry in entries.items():
        label = ((name.rpartition("/")[2] or "Root Entry") + "\0").encode("utf-16-le")
        links, place = (
            (entry.get(key, FREE) for key in ("right", "child")),
            (entry.get("start", 0), entry.get("size", 0)),
        )
        directory += struct.pack("<64sHBB3I36xIQ", label, len(label), entry["kind"], 1, FREE, *links, *place)
    starts = large.add(directory), large.add(small.table())
    tables = range(len(large.chain), len(large.chain) + -(-len(large.chain) // 127))
    large.chain += [TABLE] * len(tables)
    header = struct.pack("<8s16x5H10x", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6)
    header += struct.pack("<8I", len(tables), starts[0], 0, 4096, starts[1], len(small.table()) // 512, END, 0)
    header += struct.pack("<109I", *tables, *[FREE] * (109 - len(tables)))
    Path(path).write_bytes(header + large.content + large.table())
    return Path(path)
