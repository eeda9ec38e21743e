import os

import pytest
from filelock import FileLock

# Tests run side by side, so each keeps to one thread.
for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ.setdefault(f"{variable}_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def demo_results(tmp_path_factory):
    """The results of config.yaml's demo, with fewer trials, folds and runs. Do not write there."""
    from tests.studies import Study

    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "demo"
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "out" / "report.html").exists():
            config = {"results": "out", "trials": 2, "keep": [1, 0.1], "controls": ["clean"]}
            Study(folder, config | {"forward": [0, 0.2], "folds": 2}).run("all")
    return folder / "out"
