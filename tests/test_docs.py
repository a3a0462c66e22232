import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def with_sample_data(in_empty_folder):
    shutil.copytree(ROOT / "sample_data", "sample_data")


def test_the_commands_in_the_readme_write_their_results(run):
    lines = re.findall(r"^ctridge (.*)", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE)
    for count, line in enumerate(lines, 2):
        run(*shlex.split(line, comments=True))
        assert len(list(Path().iterdir())) >= count
    assert lines


def test_the_python_examples_run():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    for block in blocks:
        exec(block, names)
    assert (names["result"].tau, names["beta"].shape, names["image"].shape) == (100, (32, 32), (512, 512))
