"""Does a second sample of cells confirm the verdict?

python benchmarks/replication.py FOLDER [CELLS [CUT]]

Each dataset is cut at random into two disjoint samples of at most CELLS cells (2000), and the
workflow ranks twelve variants on each, with one seed. CUT (2) seeds the cutting. Then it ranks
copies of two methods that differ only in their seed.
"""

import os
import sys
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
import yaml
from measure import THREADS, command, row

import scibflow as sf
from scibflow.results.ranking.score_matrix import VARIANT
from scibflow.results.verdict import Verdict

DATASETS = {
    "adt": "adt",
    "asap_adt": "adt",
    "dendritic": "rna",
    "ifnb": "rna",
    "ifnb_unshared": "rna",
    "kang_donors": "rna",
    "mixology": "rna",
    "pancreas": "rna",
    "pancreas_5tech": "rna",
}
METHODS = [
    "combat",
    "fastmnn",
    "harmony",
    "stacas",
    {"method": "harmony", "name": "harmony_6", "parameters": {"theta": 6}, "scaling": "unscaled"},
    {"method": "coralysis", "scaling": "unscaled"},
    {"method": "scanorama", "scaling": "unscaled"},
]


COPIES = [
    {"method": method, "name": f"{method}_{seed}", "seeds": seed}
    for method in ("harmony", "coralysis")
    for seed in range(4)
]


def write_samples(folder: Path, n_cells: int, cut: int) -> dict[str, Any]:
    """Write both samples of each dataset, and return the config that ranks them."""
    folder.mkdir(parents=True, exist_ok=True)
    datasets = {}
    for name, assay in DATASETS.items():
        adata = anndata.read_h5ad(Path(os.environ["SCIBFLOW_TEST_DATA"], "data", f"{name}.h5ad"))
        cells = np.random.default_rng(cut).permutation(adata.n_obs)[: 2 * n_cells]
        for sample, own in ("a", cells[0::2]), ("b", cells[1::2]):
            file = folder.absolute() / f"{name}_{sample}.h5ad"
            if not file.exists():
                adata[np.sort(own)].copy().write_h5ad(file)
            keys = {"batch_key": "batch", "label_key": "cell_type"}
            datasets[file.stem] = {"file": str(file), "assay": assay, **keys}
    return {"datasets": datasets, "methods": METHODS, "features": "hvg", "seeds": 0}


def confirmation(results: sf.Results, sample: str, other: str) -> dict[str, Any]:
    """Count what one sample decides, and how much of that the other reverses."""
    own = results.comparisons(sample)
    names = own.columns.drop(["dataset", "difference", "low", "high"]).tolist()
    pairs = own.merge(results.comparisons(other), on=names, suffixes=("", "_there"))
    decided = pairs[pairs["low"] > 0]
    verdict = Verdict(results, sample)
    winner_there = results.ranking(other).iloc[:1][VARIANT]
    return {
        "pairs": len(pairs) // 2,
        "decided": len(decided),
        "reversed": (decided["difference_there"] < 0).sum(),
        "winner_kept": len(winner_there.merge(verdict.shortlist)),
        "shortlist": len(verdict.shortlist),
        "baseline_out": "unintegrated" in set(verdict.ruled_out["method"]),
    }


def show_confirmation(results: sf.Results) -> None:
    table = pd.DataFrame(
        {"name": name} | confirmation(results, f"{name}_{sample}", f"{name}_{other}")
        for name in DATASETS
        for sample, other in ("ab", "ba")
    )
    headings = "Dataset", "Decided", "Reversed", "Winner kept", "Shortlist", "Unintegrated out"
    row(*headings)
    row(*["---"] * len(headings))
    for name, samples in [*table.groupby("name"), ("All", table)]:
        total = samples.sum(numeric_only=True)
        row(
            name,
            f"{total['decided'] / total['pairs']:.0%}",
            f"{total['reversed'] / total['decided']:.1%}",
            f"{total['winner_kept']} of {len(samples)}",
            f"{samples['shortlist'].mean():.1f}",
            f"{total['baseline_out']} of {len(samples)}",
        )


def show_spans(results: sf.Results) -> None:
    """Print each metric's typical value and span, to compare with `fixed_scale.py`."""
    scores = sf.ranking.scale(results.scores).groupby(["metric", "dataset"])["value"]
    table = pd.DataFrame({"typical": scores.median(), "span": scores.max() - scores.min()})
    print(table.groupby("metric").median().round(2).dropna())


def show_ties(results: sf.Results) -> None:
    pairs = results.comparisons()
    copies = pairs[pairs["method"].str[:-1] == pairs["rival_method"].str[:-1]]
    is_beaten = (copies["high"] < 0).groupby([copies["dataset"], copies["method"]]).any()
    print(f"Copies that no other copy beats: {1 - is_beaten.mean():.1%} of {len(is_beaten)}")


def run(folder: Path, config: dict[str, Any]) -> sf.Results:
    (folder / "my.yaml").write_text(yaml.safe_dump(config))
    command("scibflow", "run", "--config", "my.yaml", "--cores", str(THREADS), cwd=folder)
    return sf.Results.read(folder / "results")


def main(folder: Path, n_cells: int = 2000, cut: int = 2) -> None:
    config = write_samples(folder, n_cells, cut)
    results = run(folder, config)
    show_confirmation(results)
    show_spans(results)
    firsts = {name: entry for name, entry in config["datasets"].items() if name.endswith("_a")}
    show_ties(run(folder, config | {"datasets": firsts, "methods": COPIES, "scaling": "unscaled"}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
