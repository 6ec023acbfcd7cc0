"""Measure the figures of quality in the manual that are not times.

SCIBFLOW_TEST_DATA=... python benchmarks/quality.py [NAME ...]
"""

import os
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from measure import THREADS, row
from scale import cells, embedded
from scipy.spatial.distance import pdist
from sklearn.metrics import roc_auc_score

import scibflow as sf
from scibflow.core.kernels import neighbors
from scibflow.core.kernels.threads import use_threads
from scibflow.metrics import space

DATA = Path(os.environ["SCIBFLOW_TEST_DATA"])
UNSHARED = ["CD14 Mono", "CD16 Mono", "CD4 Naive T", "CD4 Memory T"]


def read(task: str, folder: str = "reference") -> anndata.AnnData:
    return anndata.read_h5ad(DATA / folder / f"{task}.h5ad")


def scores(adata: anndata.AnnData, key: str) -> pd.Series:
    metrics = ["cilisi", "asw_label", "nmi"]
    return sf.metrics.score(adata, key, batch_key="batch", label_key="cell_type", metrics=metrics)


def purity(adata: anndata.AnnData, key: str) -> pd.Series:
    labels = adata.obs["cell_type"].to_numpy()
    same = labels[neighbors.nearest(adata.obsm[key], 30).indices] == labels[:, None]
    return pd.Series(same.mean(axis=1)).groupby(labels).mean()[UNSHARED]


def coralysis() -> None:
    for task in "pancreas", "ifnb", "ifnb_unshared":
        adata = read(task)
        for seed in range(3):
            sf.tl.coralysis(adata, "batch", rng=seed, key_added=f"ours_{seed}")
        for measure in [scores, purity] if task == "ifnb_unshared" else [scores]:
            for prefix in "X_ours", "r_coralysis":
                found = [measure(adata, key) for key in adata.obsm if key.startswith(prefix)]
                print(task, prefix, pd.DataFrame(found).mean().round(3).to_dict())

    proteins = read("adt", "data")
    sf.pp.normalize(proteins, assay="adt")
    sf.pp.pca(proteins)
    sf.tl.coralysis(proteins, "batch")
    print("adt", pd.DataFrame([scores(proteins, key) for key in proteins.obsm]).round(3))

    myeloid = read("paul15", "data")
    sf.pp.normalize(myeloid)
    sf.tl.coralysis(myeloid)
    sf.tl.coralysis_probability(myeloid)
    row("paul15: Pearson", myeloid.obs["pseudotime"].corr(myeloid.obs["coralysis_probability"]))


def mapping() -> None:
    adata = read("ifnb")

    def mapped(known: pd.Series, query: anndata.AnnData, **options: str) -> pd.DataFrame:
        cells = adata[known].copy()
        sf.tl.coralysis(cells, **options)  # type: ignore[arg-type]
        sf.tl.CoralysisReference.from_adata(cells, "cell_type").map(query)
        return query.obs.copy()

    def accuracy(obs: pd.DataFrame) -> float:
        return 100 * np.mean(obs["coralysis_label"].astype(str) == obs["cell_type"].astype(str))

    for batch in "CTRL", "STIM":
        known = adata.obs["batch"] == batch
        query = adata[~known].copy()
        for penalty in "l1", "l2":
            row(batch, f"accuracy, {penalty}", accuracy(mapped(known, query, penalty=penalty)))
        most = np.random.default_rng(0).random(adata.n_vars) < 0.7
        row(batch, "accuracy, 70% of genes", accuracy(mapped(known, query[:, most].copy())))
        results = {}
        for name in adata.obs["cell_type"].unique():
            obs = mapped(known & (adata.obs["cell_type"] != name), query)
            absent, flag = obs["cell_type"] == name, obs["coralysis_novel"]
            area = roc_auc_score(absent, obs["coralysis_novelty"])
            results[name] = area, flag[absent].mean(), flag[~absent].mean()
        table = pd.DataFrame(results, ["AUROC", "absent flagged", "others flagged"]).T
        print(table.round(2), table.mean().round(3), sep="\n")


def stacas() -> None:
    for task in "pancreas", "ifnb", "ifnb_unshared", "kang_donors":
        adata = read(task)
        for labels, key in (None, "r_stacas"), ("noisy_label", "r_ss_stacas"):
            sf.tl.stacas(adata, "batch", label_key=labels, features="all")
            theirs = pd.DataFrame(adata.uns["r_anchors"])
            theirs = theirs[theirs["kept_with_labels"].astype(bool) | (labels is None)]
            ours, theirs = (
                table["weight"].set_axis(map(frozenset, table[["cell_a", "cell_b"]].to_numpy()))
                for table in (adata.uns["stacas"]["anchors"].query("kept"), theirs)
            )
            shared = ours.index.intersection(theirs.index, sort=False)
            jaccard = len(shared) / (len(ours) + len(theirs) - len(shared))
            gap = np.abs(ours[shared] - theirs[shared]).mean()
            r = np.corrcoef([pdist(adata.obsm[name][::5]) for name in ("X_stacas", key)])[0, 1]
            row(task, key, *(f"{value:.4f}" for value in (jaccard, gap, r)))


def search() -> None:
    """Compare the approximate search with the exact one, on two batches of 250,000 cells."""
    adata, limit = cells(500_000, 1000, 2), neighbors.EXACT_UP_TO
    sample = np.random.default_rng(0).choice(adata.n_obs, 20_000, replace=False)
    anchors = {}
    for name, neighbors.EXACT_UP_TO in ("approximate", limit), ("exact", adata.n_obs):
        sf.tl.stacas(adata, "batch", features="all", key_added=name, n_jobs=THREADS)
        anchors[name] = set(map(tuple, adata.uns[name]["anchors"][["cell_a", "cell_b"]].to_numpy()))
        print(name, scores(adata[sample], f"X_{name}").round(4).to_dict(), flush=True)
    row("anchors found", f"{len(set.intersection(*anchors.values())) / len(anchors['exact']):.4f}")
    neighbors.EXACT_UP_TO, points = limit, adata.obsm["X_exact"][:250_000]
    with use_threads(THREADS):
        found = neighbors.nearest(points, 30).indices[::100]
        true = neighbors.nearest(points, 31, points[::100]).indices[:, 1:]
    row("neighbours found", f"{np.mean((found[:, :, None] == true[:, None]).any(axis=2)):.4f}")


def estimates() -> None:
    """Compare the estimates made on very large data with exact scores, at 100,000 cells."""
    adata, limit, found = embedded(100_000), space.WHOLE_UP_TO, []
    for space.WHOLE_UP_TO in limit - 1, limit:
        found.append(sf.metrics.score(adata, "X_pca", batch_key="batch", label_key="cell_type"))
    print(pd.DataFrame({"exact": found[1], "error": abs(found[0] - found[1])}).dropna().round(4))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (coralysis, mapping, stacas, search, estimates)}
    for name in sys.argv[1:] or studies:
        studies[name]()
