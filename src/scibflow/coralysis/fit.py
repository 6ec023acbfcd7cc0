"""A trained Coralysis as it is stored: in `uns`, and in a reference's file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scibflow.coralysis.kernels.embedding import Models, Rotation
from scibflow.coralysis.kernels.rounds import RoundResult
from scibflow.core.errors import require, require_choice
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.slots import batch_codes, log_expression_of

FORMAT_VERSION = 1


@dataclass(frozen=True)
class CoralysisFit:
    """`rounds` has a row per classifier, and `weights` has their clusters' rows in that order."""

    params: dict[str, Any]
    features: pd.Index
    rounds: pd.DataFrame
    weights: sparse.csr_matrix
    rotation: Rotation

    @classmethod
    def of(
        cls, runs: list[list[RoundResult]], rotation: Rotation, features: pd.Index, params: dict[str, Any]
    ) -> CoralysisFit:
        rounds = pd.DataFrame(
            [
                (run, number, len(done.weights), done.score, done.attempts, done.settled)
                for run, rounds in enumerate(runs)
                for number, done in enumerate(rounds, 1)
            ],
            columns=["run", "round", "clusters", "score", "attempts", "settled"],
        )
        weights = sparse.csr_matrix(np.vstack([done.weights for run in runs for done in run]))
        return cls(params, features, rounds, weights, rotation)

    @classmethod
    def in_adata(cls, adata: AnnData, key: str) -> CoralysisFit:
        found = isinstance(adata.uns.get(key), Mapping) and "weights" in adata.uns[key]
        require(found, f"No Coralysis result is in uns[{key!r}]. Run `sf.tl.coralysis` first.")
        return cls.from_slot(adata.uns[key])

    @classmethod
    def from_slot(cls, slot: Mapping[str, Any]) -> CoralysisFit:
        require(
            slot["format_version"] <= FORMAT_VERSION,
            "This Coralysis result was written by a later scibflow. Upgrade to read it.",
        )
        rotation = Rotation(slot["mean"], slot["axes"])
        features = pd.Index(slot["features"])
        return cls(dict(slot["params"]), features, slot["rounds"], slot["weights"], rotation)

    def as_slot(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "params": self.params,
            "features": self.features.to_numpy(dtype=object),
            "rounds": self.rounds,
            "weights": self.weights,
            **self.rotation._asdict(),
        }

    @property
    def last_round(self) -> int:
        return int(self.rounds["round"].max())

    def select(
        self, runs: int | Sequence[int] | None = None, rounds: int | Sequence[int] | None = None
    ) -> tuple[Models, pd.DataFrame]:
        """Return those classifiers (all, for None), and the run, round and cluster of each row."""
        chosen = np.ones(len(self.rounds), bool)
        for column, wanted in ("run", runs), ("round", rounds):
            if wanted is not None:
                for number in np.atleast_1d(wanted).tolist():
                    require_choice(column, number, self.rounds[column].unique().tolist())
                chosen &= np.isin(self.rounds[column], wanted)
        require(chosen.any(), "Name at least one run and one round.")
        sizes = self.rounds["clusters"].to_numpy()
        weights = self.weights[np.repeat(chosen, sizes)].toarray()
        rows = self.rounds.loc[self.rounds.index.repeat(sizes * chosen), ["run", "round"]]
        rows["cluster"] = rows.groupby(level=0).cumcount()
        return Models(weights, sizes[chosen]), rows.reset_index(drop=True)

    def checked(self, adata: AnnData, layer: str | None) -> Matrix:
        """Return the expression, unless it has been z-scored and the training data had not."""
        matrix = Matrix.of(log_expression_of(adata, layer))
        require(
            self.params["negative_input"] or matrix.values.data.min() >= 0,
            "The expression has negative values, and Coralysis was trained on none. Give it the "
            "log-normalised values, from before scaling.",
        )
        return matrix

    def expression_of(self, adata: AnnData) -> Matrix:
        """Return the trained AnnData's matrix, with its features in the models' order."""
        matrix = self.checked(adata, self.params.get("layer"))
        if not adata.var_names.equals(self.features):
            lost = (~self.features.isin(adata.var_names)).sum()
            require(not lost, f"The data has lost {lost} of Coralysis's features.")
            require(adata.var_names.is_unique, "Call `adata.var_names_make_unique()` first.")
            matrix = matrix.columns(adata.var_names.get_indexer(self.features))
        return matrix

    def input_of(self, adata: AnnData) -> Matrix:
        matrix = self.expression_of(adata)
        if self.params["scale"]:
            matrix = matrix.scaled(batch_codes(adata.obs, self.params.get("batch_key")))
        return matrix
