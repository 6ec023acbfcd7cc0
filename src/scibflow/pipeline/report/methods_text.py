"""What was run, as a record and as a paragraph for a paper."""

from importlib.metadata import version
from typing import Any

from scibflow.metrics.catalog import METRICS, RESCALINGS
from scibflow.pipeline import store
from scibflow.pipeline.planning.plan import Plan
from scibflow.results import Results
from scibflow.results.verdict import listed

SCIB = (
    "Luecken et al. Benchmarking atlas-level data integration in single-cell genomics. "
    "Nat Methods 19:41 (2022)."
)


def provenance(plan: Plan) -> dict[str, Any]:
    rows = {row.name: row for row in reversed(plan.table) if not row.reason}
    methods = {
        name: {
            "title": row.title,
            "role": row.run.method.manifest.role,
            "citation": row.run.method.manifest.citation,
            "parameters": row.run.parameters,
            "versions": row.run.method.versions(),
        }
        for name, row in reversed(rows.items())
    }
    datasets = {
        task.name: {
            "summary": str(task),
            "entry": task.dataset.model_dump(mode="json", exclude_unset=True),
            "files": {name: str(path) for name, path in task.files.parts.items()},
            "cells": str(plan.layout.cells(task.data, task.columns).relative_to(plan.layout.root)),
            "notes": task.facts.notes + _dropped(plan, task.data),
        }
        for task in plan.tasks
    }
    return {
        "scibflow": version("scibflow"),
        "config": plan.config.model_dump(mode="json"),
        "notices": plan.notices,
        "datasets": datasets,
        "methods": methods,
    }


def methods_paragraph(results: Results) -> tuple[str, list[str]]:
    """Return the text, and the references that it numbers."""
    record, (panel, rules, rescale, weight) = results.provenance, results.scheme
    config, citations, methods = record["config"], [SCIB], []
    for method in record["methods"].values():
        if method["role"] == "method":
            citations += [method["citation"]] * (method["citation"] not in ["", *citations])
            details = [f"{package} {number}" for package, number in method["versions"].items()]
            details += [f"{key} = {v}" for key, v in method["parameters"].items() if v is not None]
            cited = f" [{citations.index(method['citation']) + 1}]" if method["citation"] else ""
            methods.append(method["title"] + cited + f" ({', '.join(details)})" * bool(details))
    runs = results.runs[(results.runs["sweep"] == "") & results.runs["seed"].notna()]
    scored = set(results.scores.dropna(subset="value")["metric"])
    batch, bio = (
        ", ".join(
            METRICS[m].title for m in panel.metrics if METRICS[m].group == group and m in scored
        )
        for group in ("batch", "bio")
    )
    given = set(runs.loc[runs["role"] == "method", "labels"]) - {"none"}
    size = config["dimensions"]
    sentences = [
        f"Integration methods were compared with scibflow {record['scibflow']}: "
        f"{'; '.join(methods) or 'none'}.",
        f"The inputs were the {listed(runs['features'].unique())} features, "
        f"{listed(runs['scaling'].unique())}, where hvg is a batch-aware choice of variable genes "
        "and scaled is a z-score within each batch.",
        "Each method used its own embedding size."
        if size == "native"
        else f"Embeddings had {size} dimensions.",
        f"The seeds were {', '.join(f'{s:.0f}' for s in sorted(runs['seed'].unique()))}; "
        "deterministic methods ran once.",
        f"Methods that take labels were given them {listed(given)}." if given else "",
        f"Batch correction ({batch or 'none'}) and bio conservation ({bio or 'none'}) were "
        f"weighted {weight:g} and {1 - weight:g} after scIB [1], with the metrics "
        f"{RESCALINGS[rescale]} under scibflow's {rules} rules.",
        "95% intervals combine the variance over seeds with a paired jackknife over cell types.",
    ]
    return " ".join(filter(None, sentences)), citations


def _dropped(plan: Plan, data: str) -> list[str]:
    path = plan.layout.dropped_cells(data)
    count = path.exists() and len(store.read_json(path)["cells"])
    return (
        [f"{count} cells had no expression, and were dropped. They are listed in {path}."]
        if count
        else []
    )
