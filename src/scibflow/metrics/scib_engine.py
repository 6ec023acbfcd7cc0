"""Scoring with the scib package itself, for those who must cite it, and to test ours against."""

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
    """Hands one output to the scib package, as the AnnData objects that its metrics expect.

    Attributes
    ----------
    functions
        A function without arguments for each of scIB's metrics, by our name for it. `hvg_overlap`
        is absent, as a run does not keep its expression.
    """

    def __init__(self, inputs: MetricInput, expression: object, genes: pd.Index) -> None:
        self.inputs = inputs
        self.kind = "knn" if inputs.is_graph else "embed"
        obs = pd.DataFrame({"batch": inputs.batches, "label": inputs.labels}).astype(str)
        obs = obs.astype("category").rename(index=str)
        if inputs.pseudotime is not None:
            obs["dpt_pseudotime"] = inputs.pseudotime
        self.unintegrated = AnnData(sparse.csr_matrix(expression), obs, pd.DataFrame(index=genes))
        self.functions: dict[str, Callable[[], float]] = {
            "pcr_batch": lambda: scib.metrics.pcr_comparison(
                self.unintegrated, self.all_cells, "batch", EMBEDDING
            ),
            "asw_batch": lambda: scib.metrics.silhouette_batch(
                self.labelled, **KEYS, embed=EMBEDDING
            ),
            "graph_ilisi": lambda: scib.metrics.ilisi_graph(self.all_cells, "batch", "knn"),
            "graph_connectivity": lambda: scib.metrics.graph_connectivity(self.labelled, "label"),
            "kbet": self._kbet,
            "nmi": lambda: scib.metrics.nmi(self.clustered, "best", "label"),
            "ari": lambda: scib.metrics.ari(self.clustered, "best", "label"),
            "asw_label": lambda: scib.metrics.silhouette(self.labelled, "label", EMBEDDING),
            "isolated_f1": lambda: scib.metrics.isolated_labels_f1(
                self.clustered, **KEYS, embed=None, cluster_key="cluster"
            ),
            "isolated_asw": lambda: scib.metrics.isolated_labels_asw(
                self.labelled, **KEYS, embed=EMBEDDING
            ),
            "graph_clisi": lambda: scib.metrics.clisi_graph(self.labelled, "label", "knn"),
            "cell_cycle": self._cell_cycle,
            "trajectory": lambda: scib.metrics.trajectory_conservation(
                self.unintegrated, self.all_cells, "label"
            ),
        }

    @cached_property
    def all_cells(self) -> AnnData:
        return self._integrated(np.arange(self.unintegrated.n_obs))

    @cached_property
    def labelled(self) -> AnnData:
        known = self.inputs.labels >= 0
        return self.all_cells if known.all() else self._integrated(np.flatnonzero(known))

    @cached_property
    def clustered(self) -> AnnData:
        """The labelled cells, with scib's best Leiden clustering in `obs["best"]`."""
        scib.metrics.cluster_optimal_resolution(self.labelled, "label", "cluster")
        self.labelled.obs["best"] = self.labelled.obs["cluster"]  # the isolated F1 overwrites it
        return self.labelled

    def _integrated(self, cells: np.ndarray) -> AnnData:
        """Return these cells' output and neighbour graph, in the slots that scib reads."""
        adata = self.unintegrated[cells, :1].copy()
        if self.inputs.is_graph:
            graph = sparse.csr_matrix(self.inputs.output[cells][:, cells])
            adata.obsp["connectivities"] = adata.obsp["distances"] = graph
            adata.uns["neighbors"] = {"connectivities_key": "connectivities", "params": {}}
        else:
            adata.obsm[EMBEDDING] = np.asarray(self.inputs.output[cells])
            sc.pp.neighbors(adata, use_rep=EMBEDDING, random_state=self.inputs.seed)
        return adata

    def _kbet(self) -> float:
        reason = "scib's kBET needs NumPy before 2.4, rpy2, anndata2ri and R's kBET"
        applies(hasattr(np, "in1d"), reason)
        try:
            return scib.metrics.kBET(self.labelled, **KEYS, type_=self.kind, embed=EMBEDDING)
        except (scib.exceptions.OptionalDependencyNotInstalled, scib.exceptions.RLibraryNotFound):
            raise NotApplicable(reason) from None

    def _cell_cycle(self) -> float:
        """Call scib's metric with the organism that the genes' names suggest."""
        names = self.unintegrated.var_names[cell_cycle_genes(self.unintegrated.var_names)["S"]]
        mouse = names.str.contains("[a-z]|^ENSMUS").any()
        organism = "mouse" if mouse else "human"
        return scib.metrics.cell_cycle(
            self.unintegrated, self.all_cells, "batch", EMBEDDING, organism=organism
        )
