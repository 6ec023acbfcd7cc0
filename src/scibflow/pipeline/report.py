"""Tables and figures from whatever results exist, so that they are made after a failure too."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from scibflow import pl, ranking
from scibflow.catalog import FAILED, NOT_RUN, OK
from scibflow.files import replacing
from scibflow.pipeline import store
from scibflow.pipeline.plan import Plan
from scibflow.pipeline.tables import collect, write_table

RUN_KEY = ["dataset", "method", "features", "scaling", "seed"]


def write_report(plan: Plan) -> str:
    """Write the report, and return a few lines on what won and what failed."""
    config, layout = plan.config, plan.layout
    for stamp in layout.root.glob(layout.stamp("*").name):
        stamp.unlink()
    runs, scores, by_label = collect(plan)
    settings: dict[str, Any] = {"rules": config.rules, "batch_weight": config.batch_weight}
    panels, shown = config.all_panels, {"summary": config.panel}
    if config.rules == "fair" and (scores["output"] == "graph").any():
        for_graphs = [panel.for_graphs() for panel in panels.values()]
        panels |= {panel.name: panel for panel in for_graphs if panel.has_both_groups}
        own = panels[config.panel].for_graphs().name
        shown["graph_summary"] = own if own in panels else "scib_graph"
    within = {name: ranking.rank(scores, panel=panel, **settings) for name, panel in panels.items()}
    across = {panel: ranking.rank_across(table) for panel, table in within.items()}

    write_table(runs, layout.table("runs"))
    write_table(scores, layout.table("scores"))
    write_table(by_label, layout.table("scores_by_label"))
    write_table(pd.concat(within.values()), layout.table("ranking"))
    write_table(pd.concat(across.values()), layout.table("ranking_across"))
    store.write_json(_provenance(plan), layout.root / "provenance.json")

    def save(figure: Figure, kind: str, dataset: str | None = None) -> None:
        for suffix in ".png", ".pdf":
            with replacing(layout.figure(kind, dataset).with_suffix(suffix)) as partial:
                pl.save(figure, partial)

    for dataset in config.datasets:
        for kind, name in shown.items():
            save(pl.summary(scores, dataset, panel=panels[name], **settings), kind, dataset)
        scatter = pl.batch_vs_bio(scores, dataset, panel=panels[config.panel], **settings)
        save(scatter, "batch_vs_bio", dataset)
    if len(config.datasets) > 1:
        save(pl.across_datasets(across[config.panel]), "across_datasets")
    else:
        for earlier in layout.figure("across_datasets").parent.glob("across_datasets.p??"):
            earlier.unlink()
    return _closing_lines(plan, runs, scores, within[config.panel])


def _provenance(plan: Plan) -> dict[str, object]:
    methods = {
        run.name: {
            "citation": run.method.manifest.citation,
            "parameters": run.parameters,
            "versions": run.method.versions(),
        }
        for run in {run.name: run for run in plan.table}.values()
    }
    return {
        "scibflow": version("scibflow"),
        "config": plan.config.model_dump(),
        "datasets": {task.name: asdict(task.facts) for task in plan.tasks.values()},
        "methods": methods,
    }


def _closing_lines(
    plan: Plan, runs: pd.DataFrame, scores: pd.DataFrame, ranks: pd.DataFrame
) -> str:
    lines = []
    for task in plan.tasks.values():
        lines.append(f"{task.name}: {task.facts}.")
        dropped = plan.layout.dropped_cells(task.id)
        if dropped.exists() and (count := len(store.read_json(dropped)["cells"])):
            lines.append(f"  {count} cells had no expression and were dropped: {dropped}")
        ranked = ranks[(ranks["dataset"] == task.name) & (ranks["status"] == OK)]
        for best in ranked.head(1).itertuples():
            given = "" if best.labels == "none" else ", given labels"
            lines.append(f"  First: {best.title} ({best.features}, {best.scaling}{given})")
        lines.append(f"  Figure: {plan.layout.figure('summary', task.name)}")
    failed = runs[runs["status"] == FAILED].drop_duplicates(["dataset", "method", "reason"])
    lines += [
        f"Failed: {run.method} on {run.dataset}: {run.reason} (log: {run.log})"
        for run in failed.itertuples()
    ]
    partly = scores[scores["status"] == FAILED].merge(runs.loc[runs["status"] == OK, RUN_KEY])
    lines += [
        f"Failed: {row.metric} of {row.method} on {row.dataset}: {row.reason}"
        for row in partly.drop_duplicates(["dataset", "metric", "reason"]).itertuples()
    ]
    if unrun := (runs["status"] == NOT_RUN).sum():
        lines.append(f"The ranking is incomplete: {unrun} runs have not been made.")
    return "\n".join(lines)
