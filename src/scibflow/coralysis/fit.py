"""A trained Coralysis as it is stored, in `adata.uns` and in a reference's file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scibflow.coralysis.kernels.embedding import PcaRotation
from scibflow.coralysis.kernels.prediction import ClassifierStack
from scibflow.coralysis.kernels.rounds import RoundResult
from scibflow.core.errors import require, require_choice
from scibflow.core.kernels.compiled import Bools
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.negative_values import refuse_negative_values
from scibflow.core.slots import batch_codes, log_expression_of

FORMAT_VERSION = 1

# Which runs or rounds are meant: one, several, or None for all.
Selection = int | Sequence[int] | None


@dataclass(frozen=True)
class CoralysisFit:
    """The classifiers and the PCA of a trained Coralysis, which can be applied to any cells.

    Attributes
    ----------
    params
        The settings of `sf.tl.coralysis`, and `negative_input`: whether its data had values
        below zero.
    features
        The names of the features, in the order of the columns of `weights`.
    rounds
        A row per classifier: its `run` (from 0), `round` (from 1) and number of `clusters`, and
        the `score`, `attempts` and `settled` of its `RoundResult`.
    weights
        A row per cluster, in the order of `rounds`; a column per feature, then the intercept.
    rotation
        The PCA that takes the last round's probabilities to the embedding.
    """

    params: dict[str, Any]
    features: pd.Index
    rounds: pd.DataFrame
    weights: sparse.csr_matrix
    rotation: PcaRotation

    @classmethod
    def from_runs(
        cls,
        runs: list[list[RoundResult]],
        rotation: PcaRotation,
        features: pd.Index,
        params: dict[str, Any],
    ) -> CoralysisFit:
        """Gather the rounds of freshly trained runs."""
        rounds = pd.DataFrame(
            [
                (run, number, len(result.weights), result.score, result.attempts, result.settled)
                for run, results in enumerate(runs)
                for number, result in enumerate(results, start=1)
            ],
            columns=["run", "round", "clusters", "score", "attempts", "settled"],
        )
        weights = np.vstack([result.weights for results in runs for result in results])
        return cls(params, features, rounds, sparse.csr_matrix(weights), rotation)

    @classmethod
    def from_adata(cls, adata: AnnData, key: str) -> CoralysisFit:
        """Read what `sf.tl.coralysis` stored in `adata.uns[key]`."""
        found = isinstance(adata.uns.get(key), Mapping) and "weights" in adata.uns[key]
        require(found, f"No Coralysis result is in uns[{key!r}]. Run `sf.tl.coralysis` first.")
        return cls.from_dict(adata.uns[key])

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> CoralysisFit:
        """Read what `to_dict` wrote, in this version of scibflow or an earlier one."""
        require(
            stored["format_version"] <= FORMAT_VERSION,
            "This Coralysis result was written by a later scibflow. Upgrade to read it.",
        )
        return cls(
            params=dict(stored["params"]),
            features=pd.Index(stored["features"]),
            rounds=stored["rounds"],
            weights=stored["weights"],
            rotation=PcaRotation(mean=stored["mean"], axes=stored["axes"]),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the fit in types that AnnData can write to a file."""
        return {
            "format_version": FORMAT_VERSION,
            "params": self.params,
            "features": self.features.to_numpy(dtype=object),
            "rounds": self.rounds,
            "weights": self.weights,
            "mean": self.rotation.mean,
            "axes": self.rotation.axes,
        }

    @property
    def last_round(self) -> int:
        """The number of the round with the most clusters, from which the embedding comes."""
        return int(self.rounds["round"].max())

    def classifiers(self, *, runs: Selection = None, rounds: Selection = None) -> ClassifierStack:
        """Return the classifiers of those runs and rounds."""
        selected = self._select(runs, rounds)
        n_clusters = self.rounds["clusters"].to_numpy()
        weights = self.weights[np.repeat(selected, n_clusters)].toarray()
        return ClassifierStack(weights, n_clusters[selected])

    def cluster_table(self, *, runs: Selection = None, rounds: Selection = None) -> pd.DataFrame:
        """Return the `run`, `round` and `cluster` of each row of those classifiers' weights."""
        selected = self.rounds[self._select(runs, rounds)]
        table = selected.loc[selected.index.repeat(selected["clusters"]), ["run", "round"]]
        table["cluster"] = table.groupby(level=0).cumcount()
        return table.reset_index(drop=True)

    def read_expression(self, adata: AnnData, layer: str | None) -> Matrix:
        """Return `X` or a layer, refusing z-scores unless the training data had them too."""
        matrix = Matrix.of(log_expression_of(adata, layer))
        if not self.params["negative_input"]:
            refuse_negative_values(matrix.values, unlike="the data that Coralysis was trained on")
        return matrix

    def aligned_expression(self, adata: AnnData) -> Matrix:
        """Return the expression of the AnnData that was trained on, in the order of `features`."""
        matrix = self.read_expression(adata, self.params.get("layer"))
        if adata.var_names.equals(self.features):
            return matrix
        n_lost = (~self.features.isin(adata.var_names)).sum()
        require(n_lost == 0, f"The data has lost {n_lost} of Coralysis's features.")
        require(adata.var_names.is_unique, "Call `adata.var_names_make_unique()` first.")
        return matrix.columns(adata.var_names.get_indexer(self.features))

    def classifier_input(self, adata: AnnData) -> Matrix:
        """Return the aligned expression, z-scored within batches if it was so in training."""
        matrix = self.aligned_expression(adata)
        if self.params["scale"]:
            return matrix.scaled(batch_codes(adata.obs, self.params.get("batch_key")))
        return matrix

    def _select(self, runs: Selection, rounds: Selection) -> Bools:
        """Mark those rows of `self.rounds`, and refuse a run or round that does not exist."""
        selected = np.ones(len(self.rounds), bool)
        for column, wanted in {"run": runs, "round": rounds}.items():
            if wanted is not None:
                for number in np.atleast_1d(wanted).tolist():
                    require_choice(column, number, self.rounds[column].unique().tolist())
                selected &= np.isin(self.rounds[column], wanted)
        require(selected.any(), "Name at least one run and one round.")
        return selected
