import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import tifffile

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def with_sample_data(in_empty_folder):
    shutil.copytree(ROOT / "sample_data", "sample_data")


def test_the_commands_in_the_readme_write_their_results(run):
    lines = re.findall(r"^ctridge (.*)", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE)
    for count, line in enumerate(lines, 2):
        run(*shlex.split(line.replace("--size 128 --angles 128", "--size 48 --angles 128"), comments=True))
        assert len(list(Path().iterdir())) >= count
    assert lines


def test_the_laboratory_example_runs(run):
    page = (ROOT / "docs/laboratory.md").read_text(encoding="utf-8")
    for line in re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].replace("--size 64", "--size 32").splitlines():
        run(*shlex.split(line)[1:])
    assert {path.parent.name for path in Path().glob("*/skull.png")} == {"quick", "volume", "few"}


def test_the_tutorial_runs(run):
    page = (
        (ROOT / "docs/tutorial.md")
        .read_text(encoding="utf-8")
        .replace("--size 128 --angles 240", "--size 16 --angles 24")
    )
    page = page.replace("10:118", "2:14").replace("(10, 118)", "(2, 14)")
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        run(*shlex.split(line)[1:])
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    ours, theirs = (tifffile.imread(path) for path in ("skull.tif", "volume/skull.tif"))
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            assert not anchor or anchor in anchors(target), (page, name, anchor)


def test_the_python_examples_run():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    for block in blocks:
        exec(block, names)
    assert (names["result"].tau, names["beta"].shape, names["image"].shape) == (100, (32, 32), (512, 512))


def recipes(heading):
    page = (ROOT / "docs/volumes.md").read_text(encoding="utf-8")
    return re.search(rf"### {heading}\n.*?```sh\n(.*?)```", page, re.DOTALL)[1]


@pytest.fixture
def shell(run):
    """Run a script beside two small scans, with this Python's commands on the path."""
    if not shutil.which("bash"):
        pytest.skip("needs bash")
    Path("scans").mkdir()
    for name in ("a", "b c"):
        run("simulate --size 24 --angles 20 --rows 2 -o", Path(f"scans/{name}.h5"))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return lambda script: (
        subprocess.run(
            ["bash", "-ec", script], env=environment, check=True, stdout=subprocess.PIPE, text=True, timeout=120
        ).stdout
    )


@pytest.mark.parametrize("heading", ["A loop", "xargs", "A Dask cluster"])
def test_the_shell_recipes_make_every_volume(shell, heading):
    if "Dask" in heading:
        pytest.importorskip("distributed")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    shell(recipes(heading).replace("8786", port))
    assert sorted(path.name for path in Path("volumes").glob("*.tif")) == ["a.tif", "b c.tif"]


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_jq_recipe_lists_results_and_failures(shell):
    Path("scans/bad.h5").touch()
    lines = [line.split("\t") for line in shell(recipes("JSON and jq")).splitlines()]
    assert [line[:2] for line in lines] == [["scans/a.h5", "2"], ["scans/b c.h5", "2"], ["scans/bad.h5", "failed"]]
