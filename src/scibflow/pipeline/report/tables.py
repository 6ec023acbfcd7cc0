"""The run table joined with whatever results exist."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from scibflow.metrics.catalog import FAILED, NOT_APPLICABLE, NOT_RUN, OK
from scibflow.pipeline import store
from scibflow.pipeline.layout import Layout
from scibflow.pipeline.planning.plan import Plan
from scibflow.pipeline.records import Row, Run, Task
from scibflow.pipeline.running.logs import cause_of_failure
from scibflow.results.folder import NUMBERS
from scibflow.results.ranking import Scheme, with_totals
from scibflow.results.ranking.score_matrix import VARIANT
from scibflow.results.ranking.sweeps import POINT

ABOUT = ["title", "labels", "role"]
SWEPT = ["dataset", "sweep", "kind", "level", "method", "seed"]
COLUMNS = {
    "runs": [
        "dataset", "method", "features", "scaling", "seed", "status", "seconds", "peak_mb",
        "threads", *ABOUT, "sweep", "name", *POINT, "reason", "result", "log",
    ],
    "scores": [
        "dataset", *VARIANT, "seed", "metric", "value", "status", "withheld", "estimate", "reason",
        *ABOUT,
    ],
    "by_label": ["dataset", *VARIANT, "seed", "metric", "label", "value", "without"],
    "sweeps": [
        *SWEPT, "metric", "value", "status", "name", "case", "label", "query", "wrong_share",
        *VARIANT[1:], "task", "reason", *ABOUT,
    ],
    "confusion": [*SWEPT, "name", "case", "title", "label", "called", "cells"],
    "composition": ["dataset", "column", "batch", "group", "cells"],
}  # fmt: skip
Record = dict[str, Any]


def collect(plan: Plan, scheme: Scheme) -> dict[str, pd.DataFrame]:
    """Return the tables of `Results`. A run with no result has each of its scores, empty."""
    rows: dict[str, list[Record]] = {name: [] for name in COLUMNS}
    for row in plan.table:
        about = _about(row)
        if row.reason:
            rows["runs"].append(about | {"status": NOT_APPLICABLE, "reason": row.reason})
            continue
        state, records = _results(row.run, plan.layout)
        rows["runs"].append(about | state)
        about["wrong_share"] = state.get("wrong_share")
        for record in records:
            for table, extra in _sweep_rows(record, row) if row.point else _grid_rows(record):
                rows[table].append(about | record | extra)
    rows["composition"] = [record for task in plan.tasks for record in composition_of(task)]
    tables = {name: as_table(records, COLUMNS[name]) for name, records in rows.items()}
    tables["sweeps"] = with_totals(tables["sweeps"], scheme)
    return tables


def as_table(records: list[Record], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(records, columns=columns)
    for name in columns:
        if name in ("seed", "threads", "cells"):
            table[name] = table[name].astype("Int64")
        elif name == "estimate":
            table[name] = table[name].eq(True)
        else:
            own = table[name]
            table[name] = (
                own.astype(float) if name in NUMBERS else own.astype(object).where(own.notna(), "")
            )
    return table


def composition_of(task: Task) -> Iterator[Record]:
    keys = {"label": task.label_key or "", "condition": task.dataset.condition_key}
    for column, key in keys.items():
        for (batch, group), size in task.facts.census(key).items() if key is not None else ():
            yield {
                "dataset": task.name,
                "column": column,
                "batch": batch,
                "group": group,
                "cells": size,
            }


def _about(row: Row) -> Record:
    run, point = row.run, row.point
    about = {
        "dataset": run.task.name, "method": row.name, "features": run.features,
        "scaling": run.scaling, "seed": row.seed, "title": row.title,
        "labels": str(run.labels or "none"), "role": run.method.manifest.role, "task": run.task.id,
    }  # fmt: skip
    if point is None:
        return about
    level = f"{point.level:g}" if isinstance(point.level, float) else str(point.level)
    return about | point._asdict() | {"level": level}


def _results(run: Run, layout: Layout) -> tuple[Record, list[Record]]:
    state = {"status": NOT_RUN, "reason": "the workflow stopped before this run"}
    if not layout.scores(run).exists():
        task = run.task
        steps = [("score", run.id), ("integrate", run.id), ("prepare", task.data)]
        steps += [("before", f"{task.data}/{task.truth}")]
        steps += [("integrate", run.start.id)] if run.start else []
        for log in (layout.log(*step) for step in steps):
            if cause := cause_of_failure(log):
                state = {"status": FAILED, "reason": cause, "log": str(log)}
                break
    else:
        state = {"status": OK, "log": str(layout.log("integrate", run.id))}
    for path in layout.scores(run), layout.partial_scores(run):
        if path.exists():
            stored = store.read_json(path)
            usage = {key: round(value, 3) for key, value in stored["usage"].items()}
            result = layout.output(run).relative_to(layout.root)
            return state | usage | {"result": str(result)}, stored["scores"]
    names = ["accuracy"] if run.reference else layout.metrics
    return state, [
        {"output": kind, "metric": name, **state} for kind in run.outputs for name in names
    ]


def _grid_rows(record: Record) -> Iterator[tuple[str, Record]]:
    yield "scores", {}
    values, without = record.get("by_label", {}), record.get("without", {})
    for label in values | without:
        yield (
            "by_label",
            {"label": label, "value": values.get(label), "without": without.get(label)},
        )


def _sweep_rows(record: Record, row: Row) -> Iterator[tuple[str, Record]]:
    assert row.point is not None
    yield "sweeps", {}
    if record["metric"] in ("label_purity", "accuracy"):
        by_label = record.get("by_label", {})
        yield from (("sweeps", {"label": label, "value": v}) for label, v in by_label.items())
        if affected := [by_label[label] for label in row.point.affected if label in by_label]:
            yield "sweeps", {"metric": "survival", "value": sum(affected) / len(affected)}
    for query, value in record.get("by_query", {}).items():
        yield "sweeps", {"query": query, "value": value}
    for label, called, size in record.get("confusion", ()):
        yield "confusion", {"label": label, "called": called, "cells": size}
