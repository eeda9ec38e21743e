"""Run the benchmarks: `python -m benchmarks [--write] [NAME ...]` prints a table for each.

`--write` also puts the tables into docs/performance.md. The status is 1 if a "must" is missed.
"""

import os
import pkgutil
import sys
from importlib import import_module

# Both must be settled before NumPy loads. A forced OpenBLAS kernel would slow only the peers.
os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"))
os.environ.update(
    dict.fromkeys(["MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS"], "1")
)
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)


def main(names: list[str], write: bool) -> int:
    import numpy  # noqa: F401  (loads the BLAS that threadpoolctl reports)
    from llvmlite.binding import get_host_cpu_name
    from threadpoolctl import threadpool_info

    from benchmarks.pages import fill, markdown

    kernels = {pool.get("architecture") for pool in threadpool_info() if pool["user_api"] == "blas"}
    machine = f"Processor: {get_host_cpu_name()}. BLAS kernel: {', '.join(map(str, kernels))}."
    print(machine)
    found = [module.name for module in pkgutil.iter_modules(import_module("benchmarks").__path__)]
    missed = False
    for name in names or [n.removeprefix("bench_") for n in found if n.startswith("bench_")]:
        rows = list(import_module(f"benchmarks.bench_{name}").compare())
        header = ["Work", "Against", "Theirs, s", "Ours, s", "Ratio", "Must", "Notes"]
        table = markdown(header, (row.cells() for row in rows))
        print(f"\n## {name}\n\n{table}", flush=True)
        missed |= any(row.misses for row in rows)
        if write:
            fill("performance.md", "machine", machine)
            fill("performance.md", name, table)
    return int(missed)


arguments = sys.argv[1:]
sys.exit(main([name for name in arguments if name != "--write"], "--write" in arguments))
