"""The scib package's own functions, for those who must cite it, and as our oracle and peer."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
import scanpy as sc
import scib
from anndata import AnnData
from scipy import sparse

from scibflow.core.genes import cell_cycle_genes
from scibflow.metrics.inputs import MetricInput, NotApplicable, applies

KEYS = {"batch_key": "batch", "label_key": "label"}
EMBEDDING = "X_emb"


class ScibEngine:
    """`functions` has scIB's metrics but `hvg_overlap`, whose expression a run does not keep."""

    def __init__(self, case: MetricInput, expression: object, genes: pd.Index) -> None:
        self.case, self.kind = case, "knn" if case.is_graph else "embed"
        obs = pd.DataFrame({"batch": case.batches, "label": case.labels}).astype(str)
        obs = obs.astype("category").rename(index=str)
        if case.pseudotime is not None:
            obs["dpt_pseudotime"] = case.pseudotime
        self.before = AnnData(sparse.csr_matrix(expression), obs, pd.DataFrame(index=genes))
        me = scib.metrics
        self.functions: dict[str, Callable[[], float]] = {
            "pcr_batch": lambda: me.pcr_comparison(self.before, self.everyone, "batch", EMBEDDING),
            "asw_batch": lambda: me.silhouette_batch(self.labelled, **KEYS, embed=EMBEDDING),
            "graph_ilisi": lambda: me.ilisi_graph(self.everyone, "batch", "knn"),
            "graph_connectivity": lambda: me.graph_connectivity(self.labelled, "label"),
            "kbet": self._kbet,
            "nmi": lambda: me.nmi(self.clustered, "best", "label"),
            "ari": lambda: me.ari(self.clustered, "best", "label"),
            "asw_label": lambda: me.silhouette(self.labelled, "label", EMBEDDING),
            "isolated_f1": lambda: me.isolated_labels_f1(
                self.clustered, **KEYS, embed=None, cluster_key="cluster"
            ),
            "isolated_asw": lambda: me.isolated_labels_asw(self.labelled, **KEYS, embed=EMBEDDING),
            "graph_clisi": lambda: me.clisi_graph(self.labelled, "label", "knn"),
            "cell_cycle": self._cell_cycle,
            "trajectory": lambda: me.trajectory_conservation(self.before, self.everyone, "label"),
        }

    @cached_property
    def everyone(self) -> AnnData:
        return self._after(np.arange(self.before.n_obs))

    @cached_property
    def labelled(self) -> AnnData:
        known = self.case.labels >= 0
        return self.everyone if known.all() else self._after(np.flatnonzero(known))

    @cached_property
    def clustered(self) -> AnnData:
        scib.metrics.cluster_optimal_resolution(self.labelled, "label", "cluster")
        self.labelled.obs["best"] = self.labelled.obs["cluster"]  # the isolated F1 overwrites it
        return self.labelled

    def _after(self, cells: np.ndarray) -> AnnData:
        adata = self.before[cells, :1].copy()
        if self.case.is_graph:
            graph = sparse.csr_matrix(self.case.output[cells][:, cells])
            adata.obsp["connectivities"] = adata.obsp["distances"] = graph
            adata.uns["neighbors"] = {"connectivities_key": "connectivities", "params": {}}
        else:
            adata.obsm[EMBEDDING] = np.asarray(self.case.output[cells])
            sc.pp.neighbors(adata, use_rep=EMBEDDING, random_state=self.case.seed)
        return adata

    def _kbet(self) -> float:
        reason = "scib's kBET needs NumPy before 2.4, rpy2, anndata2ri and R's kBET"
        applies(hasattr(np, "in1d"), reason)
        try:
            return scib.metrics.kBET(self.labelled, **KEYS, type_=self.kind, embed=EMBEDDING)
        except (scib.exceptions.OptionalDependencyNotInstalled, scib.exceptions.RLibraryNotFound):
            raise NotApplicable(reason) from None

    def _cell_cycle(self) -> float:
        names = self.before.var_names[cell_cycle_genes(self.before.var_names)["S"]]
        mouse = names.str.contains("[a-z]|^ENSMUS").any()
        organism = "mouse" if mouse else "human"
        return scib.metrics.cell_cycle(
            self.before, self.everyone, "batch", EMBEDDING, organism=organism
        )
