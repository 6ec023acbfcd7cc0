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

# A table of cell counts is abridged beyond this size.
MOST_ROWS = 60
MOST_COLUMNS = 12


def check(files: list[Path], settings: dict[str, Any]) -> str:
    """Plan the config in `files`, overridden by `settings`, and describe the plan. Nothing runs."""
    config: dict[str, Any] = {}
    for file in files:
        config |= read_config(file)
    plan = make_plan(config | settings, files, conda=True, offline=True)

    lines = list(plan.notices)
    for task in plan.tasks:
        lines += _describe_data(task)
        lines += _describe_runs(task, plan)
        lines.append("")
    if plan.needs_conda:
        lines.append("Some methods run in environments of their own, so add `--sdm conda`.")
    lines.append(f"In all: {len(plan.single_bundles)} runs in {len(plan.bundles)} jobs.")
    return "\n".join(lines)


def _describe_data(task: Task) -> Iterator[str]:
    """Yield the lines that say what a task holds, count its cells, and warn of confounding."""
    yield f"{task.name}: {task}" if task.cell_counts else task.name
    yield from task.summary.notes
    composition = as_table(list(composition_of(task)), COLUMNS["composition"])
    for column, rows in composition.groupby("column", sort=False):
        counts = pd.crosstab(
            index=rows["group"].replace("", "(none)"),
            columns=rows["batch"],
            values=rows["cells"],
            aggfunc="sum",
        )
        counts = counts.fillna(0).astype(int).rename_axis(index=None, columns=column)
        yield f"\n{counts.to_string(max_rows=MOST_ROWS, max_cols=MOST_COLUMNS)}\n"
    for warning in confounding(composition):
        yield f"Warning: {warning}"


def _describe_runs(task: Task, plan: Plan) -> Iterator[str]:
    """Yield the lines that count a task's runs, and say why a method has none."""
    rows = [row for row in plan.table if row.run.task.name == task.name]
    n_runs = Counter(
        f"the sweep {row.point.name}" if row.point else row.name for row in rows if not row.reason
    )
    yield f"Runs: {', '.join(f'{name} {count}' for name, count in n_runs.items())}."
    not_run = [row for row in rows if row.reason and row.name not in n_runs]
    # A method has a row for each input, often with the same reason.
    yield from dict.fromkeys(f"Not run: {row.name}, as {row.reason}." for row in not_run)
