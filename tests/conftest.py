import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from ctridge.cli import main

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the command does. Idle ones would slow the other worker.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    """Run the command. A string is split at spaces; a path stays whole."""

    def invoke(*parts, status=0):
        words = [word for part in parts for word in (part.split() if isinstance(part, str) else [str(part)])]
        outcome = CliRunner().invoke(main, words, catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        return outcome

    return invoke


@pytest.fixture
def report(run):
    """Run the command with --json, and return its one record."""
    return lambda *parts: json.loads(run(*parts, "--json").stdout)


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    if not os.environ.get("CTRIDGE_TEST_DATA"):
        pytest.skip("CTRIDGE_TEST_DATA is not set")
    return Path(os.environ["CTRIDGE_TEST_DATA"])


@pytest.fixture
def check_text(monkeypatch):
    """Draw a figure, and fail if any text leaves it or overlaps another."""
    from matplotlib.text import Text

    from ctridge.figures.canvas import render

    drawn, draw = [], Text.draw

    def recording_draw(text, renderer):
        if text.get_visible() and text.get_text():
            drawn.append((text.get_text(), text.get_window_extent(renderer)))
        draw(text, renderer)

    def check(make):
        drawn.clear()
        height, width, _ = render(make()).shape
        assert len(drawn) > 3
        for index, (words, box) in enumerate(drawn):
            assert 0 <= box.x0 < box.x1 <= width, words
            assert 0 <= box.y0 < box.y1 <= height, words
            assert [(words, other) for other, theirs in drawn[:index] if box.overlaps(theirs)] == []

    monkeypatch.setattr(Text, "draw", recording_draw)
    return check
