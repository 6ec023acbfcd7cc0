"""The scores in the layout of scib-pipeline's `metrics.csv`, for scripts that read it."""

import pandas as pd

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
    """Average the seeds. Its readers split a row's name at `/` and the method at `_`."""
    scores = scores[scores["role"] != "control"]
    method = scores["method"].replace(METHODS).str.replace("[/_]", "-", regex=True)
    names = (
        "/" + scores["dataset"].str.replace("/", "-") + "/metrics/" + scores["scaling"]
        + "/" + scores["features"].replace("full", "full_feature")
        + "/" + method + "_" + scores["output"].map(OUTPUTS)
    )  # fmt: skip
    table = (
        scores["value"].groupby([names.rename(""), scores["metric"]], sort=False).mean().unstack()
    )
    return (
        table.reindex(columns=list(COLUMNS)).rename(columns=COLUMNS).dropna(how="all").reset_index()
    )
