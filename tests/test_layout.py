import ast
import re
from pathlib import Path

import pytest

from ctridge.methods.table import METHODS

ROOT = Path(__file__).parent.parent
MODULES = sorted(path for path in (ROOT / "ctridge").rglob("*.py") if not path.match("ctridge/__*.py"))


def part_of(path):
    return path.relative_to(ROOT / "ctridge").parts[0].removesuffix(".py")


def nodes(path, kind):
    return [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, kind)]


def imported(path):
    """Inside functions and for annotations too."""
    plain = [alias.name for node in nodes(path, ast.Import) for alias in node.names]
    return plain + [f"{node.module}.{alias.name}" for node in nodes(path, ast.ImportFrom) for alias in node.names]


def test_imports_point_down_the_documented_list():
    layout = (ROOT / "docs/development.md").read_text("utf-8").partition("## Layout")[2].partition("\n## ")[0]
    order = [name for cell in re.findall(r"^\| (`.*?) \|", layout, re.M) for name in re.findall(r"`(\w+)", cell)]
    assert sorted(order) == sorted({part_of(path) for path in MODULES})
    for path in MODULES:
        parts = {name.split(".")[1] for name in imported(path) if name.startswith("ctridge.")} - {"__version__"}
        parts -= {"api"} if part_of(path) == "result" else set()
        assert parts <= set(order[order.index(part_of(path)) :]), path


@pytest.mark.parametrize(("library", "homes"), [("click", {"cli"}), ("matplotlib", {"figures", "classify"})])
def test_a_library_stays_in_its_part(library, homes):
    assert {part_of(path) for path in MODULES for name in imported(path) if name.split(".")[0] == library} == homes


def test_nothing_that_solves_asks_which_beam_it_has():
    for path in MODULES:
        text = path.read_text("utf-8")
        if part_of(path) not in ("geometry", "projection"):
            assert not re.search(r"FanBeam|ParallelBeam|source_distance", text), path
        if part_of(path) in ("volume", "methods", "quality", "solvers", "corrections"):
            assert not re.search(r"FanSource|\.fan\b|source\.(kind|distance)", text), path


def test_nothing_branches_on_a_methods_name():
    for path in MODULES:
        compared = [one for node in nodes(path, ast.Compare) for one in ast.walk(node) if isinstance(one, ast.Constant)]
        assert not {one.value for one in compared} & METHODS.keys(), path
