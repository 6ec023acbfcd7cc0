"""The run table joined with whatever results exist, and tables as files."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from scibflow.catalog import FAILED, NOT_APPLICABLE, NOT_RUN, OK
from scibflow.files import replacing
from scibflow.pipeline import store
from scibflow.pipeline.jobs import cause_of_failure
from scibflow.pipeline.plan import Plan
from scibflow.pipeline.records import Layout, Run

RUN_COLUMNS = [
    "dataset", "method", "features", "scaling", "seed", "status", "seconds", "peak_mb", "threads",
    "labels", "reason", "result", "log",
]  # fmt: skip
SCORE_COLUMNS = [
    "dataset", "method", "output", "features", "scaling", "seed", "metric", "value", "status",
    "estimate", "reason", "title", "labels",
]  # fmt: skip
BY_LABEL_COLUMNS = [*SCORE_COLUMNS[:7], "label", "value"]
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA = re.compile(r"^(?='*[=+\-@\t\r])")


def collect(plan: Plan) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the runs, scores and scores by label; a run with no result has each score, empty."""
    runs, scores, by_label = [], [], []
    for run in plan.table:
        row = {
            "dataset": run.task.name, "method": run.name, "features": run.features,
            "scaling": run.scaling, "seed": None if run.reason else run.seed, "title": run.title,
            "labels": str(run.labels or "none"),
        }  # fmt: skip
        if run.reason:
            runs.append(row | {"status": NOT_APPLICABLE, "reason": run.reason})
            continue
        state, records = _results(run, plan.layout, plan.config.scored)
        runs.append(row | state)
        scores += [row | record for record in records]
        by_label += [
            row | record | {"label": label, "value": value}
            for record in records
            for label, value in record.get("by_label", {}).items()
        ]
    whole_numbers = {"seed": "Int64", "threads": "Int64"}
    return (
        pd.DataFrame(runs, columns=RUN_COLUMNS).astype(whole_numbers),
        pd.DataFrame(scores, columns=SCORE_COLUMNS).astype({"value": float}),
        pd.DataFrame(by_label, columns=BY_LABEL_COLUMNS),
    )


def write_table(table: pd.DataFrame, path: Path) -> None:
    inert = table.map(lambda cell: FORMULA.sub("'", cell) if isinstance(cell, str) else cell)
    with replacing(path) as partial:
        inert.astype(table.select_dtypes("number").dtypes).to_csv(partial, sep="\t", index=False)


def _results(
    run: Run, layout: Layout, names: list[str]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    if layout.scores(run.id).exists():
        stored = store.read_json(layout.scores(run.id))
        usage = {key: round(value, 2) for key, value in stored["usage"].items()}
        files = {"result": str(layout.output(run.id)), "log": str(layout.log("integrate", run.id))}
        return {"status": OK, **usage, **files}, stored["scores"]

    state = {"status": NOT_RUN, "reason": "the workflow stopped before this run"}
    jobs = {"prepare": run.task.id, "integrate": run.id, "before": run.task.id, "score": run.id}
    for rule, job in jobs.items():
        if cause := cause_of_failure(layout.log(rule, job)):
            state = {"status": FAILED, "reason": cause, "log": str(layout.log(rule, job))}
            break
    outputs = run.method.manifest.outputs
    return state, [{"output": kind, "metric": name, **state} for kind in outputs for name in names]
