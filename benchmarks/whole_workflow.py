"""Two studies, from file to report; and what any study's runs asked for, against what they used.

python benchmarks/whole_workflow.py grid|million FOLDER
python benchmarks/whole_workflow.py requests CONFIG
"""

import os
import sys
import time
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from measure import THREADS, command, in_new_process, row

import scibflow as sf
from scibflow.pipeline.data.task import prepare
from scibflow.pipeline.planning.planner import make_plan
from scibflow.pipeline.planning.resources import for_run
from scibflow.pipeline.report.write import write_report
from scibflow.pipeline.running import steps
from scibflow.pipeline.settings.files import read_config
from scibflow.pipeline.storage import store

METHODS = ["coralysis", "stacas", "harmony"]


def simulate(path: Path) -> None:
    sf.datasets.simulate(1_000_000, 2000, n_batches=20, n_types=12, depth=500).write_h5ad(path)


def study(name: str, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    config: dict[str, Any] = {"methods": [*METHODS, "ss_stacas"]}
    if name == "million":
        file, config = (
            folder.absolute() / "data.h5ad",
            {"methods": METHODS, "features": "hvg", "scaling": "unscaled"},
        )
        if not file.exists():
            in_new_process(simulate, file)
    else:
        file = Path(os.environ["SCIBFLOW_TEST_DATA"], "data", "ifnb.h5ad").absolute()
    dataset = {"file": str(file), "batch_key": "batch", "label_key": "cell_type"}
    (folder / "my.yaml").write_text(
        yaml.safe_dump(config | {"datasets": {name: dataset}, "seeds": 0})
    )
    seconds, peak = command(
        "scibflow", "run", "--config", "my.yaml", "-c", str(THREADS), cwd=folder
    )
    stored = sum(path.stat().st_size for path in (folder / "results").rglob("*") if path.is_file())
    runs = sf.Results.read(folder / "results").runs.dropna(subset="seconds")
    row("Seconds", "In methods", "Peak MB", "Input MB", "Results MB")
    row(seconds, float(runs["seconds"].sum()), peak, file.stat().st_size / 1e6, stored / 1e6)
    print(runs[["method", "features", "scaling", "seconds", "peak_mb"]].to_string(index=False))
    if name == "grid":
        print(f"Start-up and scheduling: {1 - work_alone(folder) / seconds:.0%}")


def work_alone(folder: Path) -> float:
    """Time the same steps in one process that has done them once already."""
    for attempt in "cold", "warm":
        start = time.perf_counter()
        plan = make_plan(read_config(folder / "my.yaml") | {"outdir": str(folder / attempt)})
        plan.inspector.save()
        prepare(plan.tasks[0], plan.layout)
        steps.summarize_unintegrated(plan.tasks[0], plan.layout, THREADS)
        for run in [run for run in plan.runs if attempt == "warm" or run.features == "hvg"]:
            steps.integrate(run, plan.layout, THREADS)
            steps.score(run, plan.layout, THREADS)
        write_report(plan, THREADS)
    return time.perf_counter() - start


def requests(config: Path) -> None:
    plan = make_plan(read_config(config), [config], conda=True)
    shares = [
        {
            "method": run.method.name,
            "memory": usage["peak_mb"] / for_run(run).mem_mb(1),
            "time": usage["seconds"] / 60 / for_run(run).runtime(1),
        }
        for run in plan.runs
        if plan.layout.scores(run).exists()
        for usage in [store.read_json(plan.layout.scores(run))["usage"]]
    ]
    print("Shares of the first request that runs used")
    print(pd.DataFrame(shares).groupby("method").agg(["min", "max"]).round(2))


if __name__ == "__main__":
    what, path = sys.argv[1], Path(sys.argv[2])
    requests(path) if what == "requests" else study(what, path)
