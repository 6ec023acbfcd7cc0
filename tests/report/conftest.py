"""Made-up results, in which the true order of the methods is known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import scibflow as sf
from scibflow.metrics.catalog import NOISE_COLUMNS
from scibflow.pipeline.report.tables import COLUMNS, as_table
from scibflow.pipeline.settings.config import Config

METRICS = ["kbet", "cilisi", "asw_batch", "nmi", "asw_label", "label_purity"]


@pytest.fixture(scope="session")
def made_up():
    return made_up_results


def made_up_results(
    quality,
    *,
    rng=0,
    datasets=("d",),
    inputs=(("hvg", "unscaled"),),
    n_types=8,
    n_batches=2,
    n_seeds=3,
    seed_noise=0.01,
    type_noise=0.04,
    prefix="type",
    roles=None,
    seconds=None,
):
    """Make results from each method's `quality`, which is None for one whose runs all fail.

    A metric is the mean over cell types of the quality, the type's ease, noise for each input,
    metric and type (`type_noise`), and noise for each seed (`seed_noise`). `roles` and `seconds`
    are by method, and `prefix` begins the types' names. A method named "ss..." takes labels.
    """
    roles = roles or {}
    seconds = seconds or {}
    generator = np.random.default_rng(rng)
    types = [f"{prefix} {number}" for number in range(n_types)]
    ease = generator.normal(0, 0.1, n_types)

    rows = {name: [] for name in COLUMNS}
    for dataset, method, (features, scaling) in product(datasets, quality, inputs):
        noise = generator.normal(0, type_noise, (len(METRICS), n_types))
        # What resampling would find: other draws of that noise, which all the seeds share.
        splits = generator.normal(0, type_noise / n_types**0.5, (len(METRICS), len(NOISE_COLUMNS)))
        for seed in range(n_seeds):
            seed_effect = generator.normal(0, seed_noise)
            run = {
                "dataset": dataset,
                "method": method,
                "title": method,
                "role": roles.get(method, "method"),
                "labels": "15% unknown" if method.startswith("ss") else "none",
                "output": "embedding",
                "features": features,
                "scaling": scaling,
                "seed": seed,
            }
            if quality[method] is None:
                add_failed_run(rows, run)
            else:
                values = quality[method] + ease + noise + seed_effect
                add_scored_run(rows, run, values, splits, types, seconds.get(method, 10))

    rows["composition"] = [
        {
            "dataset": dataset,
            "column": "label",
            "batch": f"batch {batch}",
            "group": label,
            "cells": 50 + batch,
        }
        for dataset, batch, label in product(datasets, range(n_batches), types)
    ]
    provenance = {
        "scibflow": "0",
        "config": Config(datasets={"d": {"file": "d.h5ad"}}).model_dump(mode="json"),
        "notices": [],
        "datasets": {name: {"summary": "Made up.", "notes": []} for name in datasets},
        "methods": {},
    }
    tables = {name: as_table(rows[name], columns) for name, columns in COLUMNS.items()}
    return sf.Results(**tables, umaps=pd.DataFrame(columns=["dataset"]), provenance=provenance)


def add_failed_run(rows, run):
    run = run | {"status": "failed", "reason": "<i>out of luck</i>"}
    rows["runs"].append(run)
    rows["scores"] += [score_row(run, metric, None) for metric in METRICS]


def add_scored_run(rows, run, values, splits, types, seconds):
    """Add a run's rows to the tables, given its `values` by metric and type, and its `splits`."""
    run = run | {"status": "ok"}
    rows["runs"].append(run | {"seconds": seconds, "peak_mb": 500})
    for metric, by_type, noise in zip(METRICS, values, splits, strict=True):
        resampled = dict(zip(NOISE_COLUMNS, noise, strict=True), dimensions=30, cells=100)
        run |= resampled
        rows["scores"].append(score_row(run, metric, by_type.mean()))
        mean_without_type = (by_type.sum() - by_type) / (len(types) - 1)
        rows["by_label"] += [
            run | {"metric": metric, "label": label, "value": value, "without": without}
            for label, value, without in zip(types, by_type, mean_without_type, strict=True)
        ]


def score_row(run, metric, value):
    row = run | {"metric": metric, "value": value}
    if metric == "nmi" and run["labels"] != "none":
        row["withheld"] = 0.12
    return row
