import numpy as np
import pandas as pd
import pytest

import scibflow as sf
from scibflow.pipeline.report.tables import COLUMNS, as_table
from scibflow.pipeline.settings.config import Config

METRICS = ["kbet", "cilisi", "asw_batch", "nmi", "asw_label", "label_purity"]


@pytest.fixture(scope="session")
def made_up():
    """Make results in which each metric is a mean over types of quality + type + chance + seed."""

    def results(quality, *, rng=0, n_types=8, n_seeds=3, seed_noise=0.01, type_noise=0.04, **more):
        generator = np.random.default_rng(rng)
        inputs = more.get("inputs", [("hvg", "unscaled")])
        types = [f"{more.get('prefix', 'type')} {number}" for number in range(n_types)]
        tables = {name: [] for name in COLUMNS}
        hardness = generator.normal(0, 0.1, n_types)
        for dataset in more.get("datasets", ["d"]):
            for method, level in quality.items():
                role = more.get("roles", {}).get(method, "method")
                labels = "15% unknown" if method.startswith("ss") else "none"
                for features, scaling in inputs:
                    own = (
                        (level or 0)
                        + hardness
                        + generator.normal(0, type_noise, (len(METRICS), n_types))
                    )
                    for seed in range(n_seeds):
                        run = {
                            "dataset": dataset, "method": method, "title": method, "role": role,
                            "labels": labels, "output": "embedding", "features": features,
                            "scaling": scaling, "seed": seed, "status": "ok",
                        }  # fmt: skip
                        if level is None:
                            run |= {"status": "failed", "reason": "<i>out of luck</i>"}
                        cost = {"seconds": more.get("seconds", {}).get(method, 10), "peak_mb": 500}
                        tables["runs"].append(run | (cost if level else {}))
                        for metric, values in zip(
                            METRICS, own + generator.normal(0, seed_noise), strict=True
                        ):
                            row = run | {"metric": metric}
                            withheld = (
                                {"withheld": 0.12} if labels != "none" and metric == "nmi" else {}
                            )
                            tables["scores"].append(
                                row | withheld | {"value": level and values.mean()}
                            )
                            rest = (values.sum() - values) / (n_types - 1)
                            tables["by_label"] += [
                                row | {"label": label, "value": value, "without": without}
                                for label, value, without in zip(types, values, rest, strict=True)
                                if level
                            ]
            tables["composition"] += [
                {
                    "dataset": dataset,
                    "column": "label",
                    "batch": f"batch {batch}",
                    "group": label,
                    "cells": 50 + batch,
                }
                for batch in range(more.get("n_batches", 2))
                for label in types
            ]
        config = Config(datasets={"d": {"file": "d.h5ad"}}).model_dump(mode="json")
        about = {name: {"summary": "Made up.", "notes": []} for name in more.get("datasets", ["d"])}
        record = {
            "scibflow": "0",
            "config": config,
            "notices": [],
            "datasets": about,
            "methods": {},
        }
        tables = {name: as_table(rows, COLUMNS[name]) for name, rows in tables.items()}
        return sf.Results(**tables, umaps=pd.DataFrame(columns=["dataset"]), provenance=record)

    return results
