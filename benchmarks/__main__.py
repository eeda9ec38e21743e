"""Run the benchmarks: `python -m benchmarks [NAME ...]` prints a Markdown table for each."""

import os
import pkgutil
import sys
from importlib import import_module

# Both must be settled before NumPy loads. A forced OpenBLAS kernel would slow only the peers.
os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"))
os.environ.update(dict.fromkeys(["MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"))
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)


def main(names: list[str]) -> int:
    import numpy  # noqa: F401  (loads the BLAS that threadpoolctl reports)
    from llvmlite.binding import get_host_cpu_name
    from threadpoolctl import threadpool_info

    kernels = {pool.get("architecture") for pool in threadpool_info() if pool["user_api"] == "blas"}
    print(f"Processor: {get_host_cpu_name()}; BLAS kernel: {', '.join(map(str, kernels))}")
    found = [module.name for module in pkgutil.iter_modules(import_module("benchmarks").__path__)]
    missed = 0
    for name in names or [n.removeprefix("bench_") for n in found if n.startswith("bench_")]:
        print(f"\n### {name}\n\n| Work | Peer | Peer s | wearsift s | Ratio | Must | Quality |")
        print("|---|---|--:|--:|--:|--:|---|")
        for row in import_module(f"benchmarks.bench_{name}").compare():
            misses = row.must is not None and row.ratio < row.must
            missed += misses
            must = "" if row.must is None else f"{row.must:g}x{' MISSED' * misses}"
            print(
                f"| {row.work} | {row.peer} | {row.peer_seconds:.3g} | {row.seconds:.3g} "
                f"| {row.ratio:.1f}x | {must} | {row.quality} |",
                flush=True,
            )
    return min(missed, 1)


sys.exit(main(sys.argv[1:]))
