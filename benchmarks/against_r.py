"""Time Coralysis and STACAS against the R originals' recorded times, on two threads.

    SCIBFLOW_TEST_DATA=... python benchmarks/against_r.py [coralysis] [stacas] [ss_stacas]

R's times are stored in yardsticks, which the data's own `tools/yardstick.py` turns into seconds on
this machine. Each case has a process of its own, so that its peak memory is its own.
"""

import os
import runpy
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anndata
import pandas as pd
from measure import THREADS, best_seconds, in_new_process, row

import scibflow as sf
from scibflow.pipeline.running.runner import peak_mb

DATA = Path(os.environ["SCIBFLOW_TEST_DATA"])


def integration(method: str, adata: anndata.AnnData) -> Callable[[], object]:
    """Return the call to time."""
    if method == "coralysis":
        return partial(sf.tl.coralysis, adata, "batch", n_jobs=THREADS)
    labels = "noisy_label" if method == "ss_stacas" else None
    return partial(sf.tl.stacas, adata, "batch", label_key=labels, features="all", n_jobs=THREADS)


def seconds_and_peak_mb(task: str, method: str) -> tuple[float, float]:
    adata = anndata.read_h5ad(DATA / "reference" / f"{task}.h5ad")
    return best_seconds(integration(method, adata)), peak_mb()


def main(methods: list[str]) -> None:
    yardstick = runpy.run_path(str(DATA / "tools" / "yardstick.py"))["yardstick"]()
    print(f"One yardstick is {yardstick:.3f} s.\n")
    print("| What | Task | Seconds | Times faster | Peak MB | R's peak MB |")
    print("|---|---|---|---|---|---|")
    timings = pd.read_csv(DATA / "reference" / "timings.csv")
    for in_r in timings[timings["what"].isin(methods)].itertuples():
        seconds, peak = in_new_process(seconds_and_peak_mb, in_r.task, in_r.what)
        r_seconds = in_r.yardsticks * yardstick
        row(in_r.what, in_r.task, seconds, r_seconds / seconds, peak, in_r.peak_mb)


if __name__ == "__main__":
    main(sys.argv[1:] or ["coralysis", "stacas", "ss_stacas"])
