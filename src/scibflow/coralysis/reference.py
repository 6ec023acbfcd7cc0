"""Mapping new cells onto a trained and labelled Coralysis result."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.io import read_elem, write_elem
from scipy import sparse

from scibflow.coralysis.fit import CoralysisFit
from scibflow.coralysis.kernels.novelty import novelty
from scibflow.core.checks import require_counts, require_shared_features
from scibflow.core.errors import InputError, require
from scibflow.core.files import replacing, require_readable_format
from scibflow.core.kernels.compiled import Floats, Ints
from scibflow.core.kernels.kmeans import kmeans
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.neighbors import nearest
from scibflow.core.kernels.threads import use_threads
from scibflow.core.kernels.voting import majority
from scibflow.core.slots import (
    Groups,
    batch_codes,
    embedding_of,
    labels_of,
    order_by_name,
)

FORMAT, FORMAT_VERSION = "scibflow Coralysis reference", 1
N_PROFILES = 500
SPACING_NEIGHBORS, SPACING_SAMPLE = 10, 5000
NOVEL_ABOVE = 1.5


@dataclass(frozen=True)
class CoralysisReference:
    """Make one with `from_adata` or `load`.

    It holds the models, each labelled cell's place and label, and the mean expression of 500
    groups of cells. It holds no cell names.
    """

    fit: CoralysisFit
    embedding: Floats
    labels: pd.Categorical
    umap: Floats | None
    profiles: Floats
    profile_of_cell: Ints
    spacing: float

    @classmethod
    def from_adata(
        cls,
        adata: AnnData,
        label_key: str,
        *,
        key: str = "coralysis",
        umap_key: str | None = None,
        n_jobs: int | None = None,
    ) -> CoralysisReference:
        """Take the result of `sf.tl.coralysis`, its labelled cells and, if named, their UMAP."""
        fit, labels = CoralysisFit.in_adata(adata, key), labels_of(adata.obs, label_key)
        order = order_by_name(adata.obs_names)
        cells = order[labels.codes[order] >= 0]
        require(len(cells) > 1, f"The column {label_key!r} labels fewer than two cells.")
        embedding, umap = embedding_of(adata, f"X_{key}")[cells], None
        if umap_key is not None:
            umap = embedding_of(adata, umap_key)[cells]

        with use_threads(n_jobs):
            groups = kmeans(embedding, min(N_PROFILES, len(cells)), np.random.default_rng(0))
            profiles = fit.expression_of(adata).rows(cells).moments(groups)[0].astype(np.float32)
            found = nearest(embedding, SPACING_NEIGHBORS + 1, embedding[:SPACING_SAMPLE])
        spacing = float(found.distances[:, 1:].mean()) or 1.0
        return cls(fit, embedding, labels.categorical()[cells], umap, profiles, groups, spacing)

    def save(self, path: str | Path) -> None:
        """Write one HDF5 file, which holds no pickle."""
        fields = vars(self) | {"fit": self.fit.as_slot()}
        with replacing(Path(path).expanduser()) as partial, h5py.File(partial, "w") as file:
            file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION)
            write_elem(file, "reference", fields, dataset_kwargs={"compression": "gzip"})

    @classmethod
    def load(cls, path: str | Path) -> CoralysisReference:
        try:
            file = h5py.File(Path(path).expanduser(), "r")
        except OSError as error:
            raise InputError(f"{path} cannot be read as a Coralysis reference: {error}") from None
        with file:
            require(file.attrs.get("format") == FORMAT, f"{path} is not a Coralysis reference.")
            require_readable_format(file.attrs["format_version"], path, FORMAT_VERSION)
            fields = read_elem(file["reference"])
        return cls(**fields | {"fit": CoralysisFit.from_slot(fields["fit"])})

    def map(
        self,
        query: AnnData,
        *,
        batch_key: str | None = None,
        n_neighbors: int = 10,
        layer: str | None = None,
        key_added: str = "coralysis",
        n_jobs: int | None = None,
        copy: bool = False,
    ) -> AnnData | None:
        """Place log-normalised cells in the reference's embedding, and label them.

        Features are matched by name, and a missing one counts as 0. `batch_key` matters only to a
        reference trained with `scale=True`, for which each of the query's batches is z-scored.

        Returns
        -------
        A copy if `copy`, otherwise None. With the default `key_added`, sets:

        `obs["coralysis_label"]`, `obs["coralysis_confidence"]`
            The commonest label among the nearest reference cells, and its share of them.
        `obs["coralysis_novelty"]`, `obs["coralysis_novel"]`
            How unlike the reference the cell is (about 1 if it is like it), and a flag above 1.5.
        `obsm["X_coralysis"]`, `obsm["X_coralysis_umap"]`
            Its place in the reference's embedding and, if the reference has one, its UMAP.
        """
        require_counts(n_neighbors=n_neighbors)
        matrix, shared = self._aligned(query, layer)
        models = self.fit.select(rounds=self.fit.last_round)[0]
        known = self.labels.codes.astype(np.int64)

        with use_threads(n_jobs):
            scale = self.fit.params["scale"]
            seen = matrix.scaled(batch_codes(query.obs, batch_key)) if scale else matrix
            embedding = np.vstack(list(models.apply(seen, self.fit.rotation.project)))
            found = nearest(self.embedding, max(n_neighbors, SPACING_NEIGHBORS), embedding)
            voters = found.indices[:, :n_neighbors]
            labels, confidence = majority(known[voters], len(self.labels.categories))
            close = found.first(SPACING_NEIGHBORS)
            unlike = novelty(
                matrix, close.distances.mean(axis=1) / self.spacing, labels, self.profiles * shared,
                self.profile_of_cell[close.indices], order_by_name(query.obs_names),
            )  # fmt: skip

        query = query.copy() if copy else query
        query.obsm[f"X_{key_added}"] = embedding
        query.obs[f"{key_added}_label"] = Groups(labels, self.labels.categories).categorical()
        query.obs[f"{key_added}_confidence"] = confidence
        query.obs[f"{key_added}_novelty"] = unlike
        query.obs[f"{key_added}_novel"] = unlike > NOVEL_ABOVE
        if self.umap is not None:
            # The winners alone, or a doubtful cell would land in the gap between two islands.
            winners = (known[voters] == labels[:, None])[:, :, None]
            query.obsm[f"X_{key_added}_umap"] = self.umap[voters].mean(axis=1, where=winners)
        return query if copy else None

    def _aligned(self, query: AnnData, layer: str | None) -> tuple[Matrix, np.ndarray]:
        """Return the query in the reference's features, and mark those that it has."""
        features = self.fit.features
        shared = require_shared_features(features, query.var_names, "count as 0")
        target = features.get_indexer(query.var_names)
        source = np.flatnonzero(target >= 0)
        values = self.fit.checked(query, layer).values
        if not query.var_names.equals(features):
            values = values[:, source]
            columns = target[source].astype(values.indices.dtype)[values.indices]
            values = sparse.csr_array(
                (values.data, columns, values.indptr), (query.n_obs, len(features))
            )
        return Matrix(values), shared
