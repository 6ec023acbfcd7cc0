"""Measure the manual's figures of quality: accuracy, and agreement with the R originals.

SCIBFLOW_TEST_DATA=... python benchmarks/quality.py [NAME ...]
"""

import os
import sys
from pathlib import Path
from typing import Any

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
# The cell types whose purity is reported on `ifnb_unshared`.
UNSHARED = ["CD14 Mono", "CD16 Mono", "CD4 Naive T", "CD4 Memory T"]


def read(task: str, folder: str = "reference") -> anndata.AnnData:
    return anndata.read_h5ad(DATA / folder / f"{task}.h5ad")


def scores(adata: anndata.AnnData, key: str) -> pd.Series:
    """Score the embedding `obsm[key]` on one batch metric and two bio metrics."""
    metrics = ["cilisi", "asw_label", "nmi"]
    return sf.metrics.score(adata, key, batch_key="batch", label_key="cell_type", metrics=metrics)


def purity(adata: anndata.AnnData, key: str) -> pd.Series:
    """Return the share of a cell's 30 neighbours that are of its type, for each unshared type."""
    labels = adata.obs["cell_type"].to_numpy()
    same = labels[neighbors.nearest(adata.obsm[key], 30).indices] == labels[:, None]
    return pd.Series(same.mean(axis=1)).groupby(labels).mean()[UNSHARED]


def coralysis() -> None:
    """Score Coralysis beside its R original, and then on antibodies and on a trajectory."""
    for task in "pancreas", "ifnb", "ifnb_unshared":
        adata = read(task)
        for seed in range(3):
            sf.tl.coralysis(adata, "batch", rng=seed, key_added=f"ours_{seed}")
        measures = [scores, purity] if task == "ifnb_unshared" else [scores]
        for measure in measures:
            for prefix in "X_ours", "r_coralysis":
                by_seed = [measure(adata, key) for key in adata.obsm if key.startswith(prefix)]
                print(task, prefix, pd.DataFrame(by_seed).mean().round(3).to_dict())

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


def mapped(reference: anndata.AnnData, query: anndata.AnnData, **options: Any) -> pd.DataFrame:
    """Train Coralysis on a copy of the reference, map the query, and return the query's `obs`."""
    reference = reference.copy()
    sf.tl.coralysis(reference, **options)
    sf.tl.CoralysisReference.from_adata(reference, "cell_type").map(query)
    return query.obs.copy()


def percent_correct(obs: pd.DataFrame) -> float:
    return 100 * np.mean(obs["coralysis_label"].astype(str) == obs["cell_type"].astype(str))


def mapping() -> None:
    """Map each batch of `ifnb` onto the other; report accuracy, and how novel types are flagged."""
    adata = read("ifnb")
    for batch in "CTRL", "STIM":
        in_reference = adata.obs["batch"] == batch
        reference = adata[in_reference]
        query = adata[~in_reference].copy()
        for penalty in "l1", "l2":
            obs = mapped(reference, query, penalty=penalty)
            row(batch, f"accuracy, {penalty}", percent_correct(obs))
        kept_genes = np.random.default_rng(0).random(adata.n_vars) < 0.7
        obs = mapped(reference, query[:, kept_genes].copy())
        row(batch, "accuracy, 70% of genes", percent_correct(obs))

        # Each type in turn is left out of the reference, and so is novel in the query.
        by_type = {}
        for cell_type in adata.obs["cell_type"].unique():
            obs = mapped(adata[in_reference & (adata.obs["cell_type"] != cell_type)], query)
            is_absent = obs["cell_type"] == cell_type
            is_flagged = obs["coralysis_novel"]
            auroc = roc_auc_score(is_absent, obs["coralysis_novelty"])
            by_type[cell_type] = auroc, is_flagged[is_absent].mean(), is_flagged[~is_absent].mean()
        table = pd.DataFrame(by_type, index=["AUROC", "absent flagged", "others flagged"]).T
        print(table.round(2), table.mean().round(3), sep="\n")


def weights_by_pair(anchors: pd.DataFrame) -> pd.Series:
    """Index the anchors' weights by their two cells, in whichever order."""
    return anchors["weight"].set_axis(map(frozenset, anchors[["cell_a", "cell_b"]].to_numpy()))


def stacas() -> None:
    """Compare STACAS with its R original: the anchors, their weights, and the cells' distances."""
    for task in "pancreas", "ifnb", "ifnb_unshared", "kang_donors":
        adata = read(task)
        for label_key, r_key in (None, "r_stacas"), ("noisy_label", "r_ss_stacas"):
            sf.tl.stacas(adata, "batch", label_key=label_key, features="all")
            r_anchors = pd.DataFrame(adata.uns["r_anchors"])
            if label_key:
                r_anchors = r_anchors[r_anchors["kept_with_labels"].astype(bool)]
            ours = weights_by_pair(adata.uns["stacas"]["anchors"].query("kept"))
            theirs = weights_by_pair(r_anchors)
            shared = ours.index.intersection(theirs.index, sort=False)
            jaccard = len(shared) / (len(ours) + len(theirs) - len(shared))
            weight_gap = np.abs(ours[shared] - theirs[shared]).mean()
            distances = [pdist(adata.obsm[key][::5]) for key in ("X_stacas", r_key)]
            correlation = np.corrcoef(distances)[0, 1]
            row(task, r_key, *(f"{value:.4f}" for value in (jaccard, weight_gap, correlation)))


def search() -> None:
    """Compare the approximate neighbour search with the exact, on two batches of 250,000 cells."""
    adata = cells(500_000, n_genes=1000, n_batches=2)
    usual_limit = neighbors.EXACT_UP_TO
    sample = np.random.default_rng(0).choice(adata.n_obs, 20_000, replace=False)
    anchors = {}
    for name, limit in ("approximate", usual_limit), ("exact", adata.n_obs):
        neighbors.EXACT_UP_TO = limit
        sf.tl.stacas(adata, "batch", features="all", key_added=name, n_jobs=THREADS)
        anchors[name] = set(map(tuple, adata.uns[name]["anchors"][["cell_a", "cell_b"]].to_numpy()))
        print(name, scores(adata[sample], f"X_{name}").round(4).to_dict(), flush=True)
    neighbors.EXACT_UP_TO = usual_limit
    anchor_recall = len(anchors["approximate"] & anchors["exact"]) / len(anchors["exact"])
    row("anchors found", f"{anchor_recall:.4f}")

    points = adata.obsm["X_exact"][:250_000]
    with use_threads(THREADS):
        approximate = neighbors.nearest(points, 30).indices[::100]
        # A query's first neighbour is the point itself.
        exact = neighbors.nearest(points, 31, points[::100]).indices[:, 1:]
    is_true_neighbour = (approximate[:, :, None] == exact[:, None]).any(axis=2)
    row("neighbours found", f"{np.mean(is_true_neighbour):.4f}")


def estimates() -> None:
    """Compare the estimates made on very large data with exact scores, at 100,000 cells."""
    adata = embedded(100_000)
    usual_limit = space.WHOLE_UP_TO
    space.WHOLE_UP_TO = usual_limit - 1  # just too few for these cells
    estimated = sf.metrics.score(adata, "X_pca", batch_key="batch", label_key="cell_type")
    space.WHOLE_UP_TO = usual_limit
    exact = sf.metrics.score(adata, "X_pca", batch_key="batch", label_key="cell_type")
    print(pd.DataFrame({"exact": exact, "error": abs(estimated - exact)}).dropna().round(4))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (coralysis, mapping, stacas, search, estimates)}
    for name in sys.argv[1:] or studies:
        studies[name]()
