"""Time every feature beside its peer, as Markdown tables. Arguments name the parts to run; the default is all."""

import compileall
import sys
import tempfile
from pathlib import Path

import commands
import features
import projector
import solvers
import sparse
import volumes

import ctridge

PARTS = [
    projector.products,
    *(solvers.tooth, solvers.twenty_taus, solvers.tv, solvers.fbp, sparse.omp),
    *(commands.plain_scripts, commands.first_run, commands.two_at_once),
    *(features.peers, features.growth, features.formats),
    *(volumes.memory, volumes.scaling, volumes.corrections, volumes.threads, volumes.batch, volumes.kills),
]

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - {part.__name__ for part in PARTS}:
        sys.exit(f"There is no part {unknown.pop()}, only {', '.join(part.__name__ for part in PARTS)}.")
    compileall.compile_dir(Path(ctridge.__file__).parent, quiet=1)  # As an install does.
    for part in PARTS:
        if part.__name__ in sys.argv or not sys.argv[1:]:
            print(f"\n## {part.__name__}\n", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))
