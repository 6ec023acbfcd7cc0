"""The scores in the layout of scib-pipeline's `metrics.csv`, for scripts that read it."""

import pandas as pd

# scib-pipeline's names for our metrics, outputs and methods.
COLUMNS = {
    "nmi": "NMI_cluster/label",
    "ari": "ARI_cluster/label",
    "asw_label": "ASW_label",
    "asw_batch": "ASW_label/batch",
    "pcr_batch": "PCR_batch",
    "cell_cycle": "cell_cycle_conservation",
    "isolated_f1": "isolated_label_F1",
    "isolated_asw": "isolated_label_silhouette",
    "graph_connectivity": "graph_conn",
    "kbet": "kBET",
    "graph_ilisi": "iLISI",
    "graph_clisi": "cLISI",
    "hvg_overlap": "hvg_overlap",
    "trajectory": "trajectory",
}
OUTPUTS = {"embedding": "embed", "expression": "full", "graph": "knn"}
METHODS = {"seurat_cca": "seurat", "seurat_rpca": "seuratrpca"}


def in_scib_layout(scores: pd.DataFrame) -> pd.DataFrame:
    """Return a row per variant, controls aside, and a column per scIB metric; seeds averaged."""
    scores = scores[scores["role"] != "control"]
    means = scores["value"].groupby([_row_names(scores), scores["metric"]], sort=False).mean()
    table = means.unstack().reindex(columns=list(COLUMNS)).rename(columns=COLUMNS)
    return table.dropna(how="all").reset_index()


def _row_names(scores: pd.DataFrame) -> pd.Series:
    """Name each score's row, as in "/pancreas/metrics/unscaled/hvg/harmony_embed"."""
    # Readers split the name at "/" and its last part at "_", so our own names must not add any.
    dataset = scores["dataset"].str.replace("/", "-")
    method = scores["method"].replace(METHODS).str.replace("[/_]", "-", regex=True)
    features = scores["features"].replace("full", "full_feature")
    folder = "/" + dataset + "/metrics/" + scores["scaling"] + "/" + features
    return (folder + "/" + method + "_" + scores["output"].map(OUTPUTS)).rename("")
