"""`scibflow check`: what was found in the data, and what would run."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from scibflow.pipeline.planning.plan import Plan
from scibflow.pipeline.planning.planner import make_plan
from scibflow.pipeline.records.task import Task
from scibflow.pipeline.report.tables import COLUMNS, as_table, composition_of
from scibflow.pipeline.settings.files import read_config
from scibflow.results.verdict import confounding

MOST_ROWS, MOST_COLUMNS = 60, 12


def check(files: list[Path], settings: dict[str, Any]) -> str:
    config = {key: value for file in files for key, value in read_config(file).items()} | settings
    plan = make_plan(config, files, conda=True, offline=True)
    lines = [*plan.notices, *(line for task in plan.tasks for line in _describe(task, plan))]
    if plan.needs_conda:
        lines.append("Some methods run in environments of their own, so add `--sdm conda`.")
    return "\n".join(
        [*lines, f"In all: {len(plan.single_bundles)} runs in {len(plan.bundles)} jobs."]
    )


def _describe(task: Task, plan: Plan) -> Iterator[str]:
    yield f"{task.name}: {task}" if task.cell_counts else task.name
    yield from task.summary.notes
    composition = as_table(list(composition_of(task)), COLUMNS["composition"])
    for column, rows in composition.groupby("column", sort=False):
        counts = pd.crosstab(
            rows["group"].replace("", "(none)"), rows["batch"], rows["cells"], aggfunc="sum"
        )
        counts = counts.fillna(0).astype(int).rename_axis(index=None, columns=column)
        yield f"\n{counts.to_string(max_rows=MOST_ROWS, max_cols=MOST_COLUMNS)}\n"
    yield from (f"Warning: {warning}" for warning in confounding(composition))

    rows = [row for row in plan.table if row.run.task.name == task.name]
    made = Counter(
        f"the sweep {row.point.name}" if row.point else row.name for row in rows if not row.reason
    )
    yield f"Runs: {', '.join(f'{name} {count}' for name, count in made.items())}."
    yield from dict.fromkeys(
        f"Not run: {row.name}, as {row.reason}."
        for row in rows
        if row.name not in made and row.reason
    )
    yield ""
