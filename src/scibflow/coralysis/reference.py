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
from scibflow.core.kernels.compiled import Bools, Floats, Ints
from scibflow.core.kernels.kmeans import kmeans
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.neighbors import nearest
from scibflow.core.kernels.threads import use_threads
from scibflow.core.kernels.voting import majority
from scibflow.core.slots import Groups, batch_codes, embedding_of, labels_of, order_by_name

FORMAT = "scibflow Coralysis reference"
FORMAT_VERSION = 1
N_PROFILES = 500
# The spacing is the mean distance to this many neighbours, over a sample of this many cells.
SPACING_NEIGHBORS = 10
SPACING_SAMPLE = 5000
NOVEL_ABOVE = 1.5


@dataclass(frozen=True)
class CoralysisReference:
    """An integrated and labelled dataset, onto which new cells can be mapped.

    Make one with `from_adata` or `load`, and use it with `map`. It holds no cell names, and its
    cells are in a shuffled order.

    Attributes
    ----------
    fit
        The trained classifiers and PCA.
    embedding
        Each labelled cell's place in the Coralysis embedding.
    labels
        Each cell's label.
    umap
        Each cell's place in the UMAP, if the reference was made with one.
    profiles
        The mean expression of up to 500 groups of similar cells (groups x features).
    profile_of_cell
        Each cell's row of `profiles`.
    spacing
        The mean distance from a cell to its 10 nearest, against which novelty is measured.
    """

    # The names of these fields are the keys of the saved file.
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
        """Make a reference of the labelled cells of an integrated dataset.

        Parameters
        ----------
        adata
            A result of `sf.tl.coralysis`.
        label_key
            The `obs` column of labels. Cells without one are left out.
        key
            The `key_added` of `sf.tl.coralysis`.
        umap_key
            The `obsm` key of a UMAP in which queries are also to be placed.
        n_jobs
            Threads; all cores by default.
        """
        fit = CoralysisFit.from_adata(adata, key)
        labels = labels_of(adata.obs, label_key)
        shuffled = order_by_name(adata.obs_names)
        cells = shuffled[labels.codes[shuffled] >= 0]
        require(len(cells) > 1, f"The column {label_key!r} labels fewer than two cells.")
        embedding = embedding_of(adata, f"X_{key}")[cells]
        umap = None if umap_key is None else embedding_of(adata, umap_key)[cells]

        with use_threads(n_jobs):
            groups = kmeans(embedding, min(N_PROFILES, len(cells)), np.random.default_rng(0))
            means = fit.aligned_expression(adata).rows(cells).moments(groups)[0]
            profiles = means.astype(np.float32)
            # One more than is needed, because each cell finds itself first.
            neighbors = nearest(embedding, SPACING_NEIGHBORS + 1, embedding[:SPACING_SAMPLE])
        spacing = float(neighbors.distances[:, 1:].mean())
        if spacing == 0:  # identical cells; distances will be divided by it
            spacing = 1.0
        return cls(
            fit=fit,
            embedding=embedding,
            labels=labels.categorical()[cells],
            umap=umap,
            profiles=profiles,
            profile_of_cell=groups,
            spacing=spacing,
        )

    def save(self, path: str | Path) -> None:
        """Write the reference to one HDF5 file, which holds no pickle."""
        fields = vars(self) | {"fit": self.fit.to_dict()}
        with replacing(Path(path).expanduser()) as partial, h5py.File(partial, "w") as file:
            file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION)
            write_elem(file, "reference", fields, dataset_kwargs={"compression": "gzip"})

    @classmethod
    def load(cls, path: str | Path) -> CoralysisReference:
        """Read a file that `save` wrote, in this version of scibflow or an earlier one."""
        try:
            file = h5py.File(Path(path).expanduser(), "r")
        except OSError as error:
            raise InputError(f"{path} cannot be read as a Coralysis reference: {error}") from None
        with file:
            require(file.attrs.get("format") == FORMAT, f"{path} is not a Coralysis reference.")
            require_readable_format(file.attrs["format_version"], path, FORMAT_VERSION)
            fields = read_elem(file["reference"])
        fields["fit"] = CoralysisFit.from_dict(fields["fit"])
        return cls(**fields)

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
        """Place new cells in the reference's embedding, and label them by their neighbours there.

        Parameters
        ----------
        query
            Log-normalised cells x features. They are matched by name; a missing one counts as 0.
        batch_key
            The query's `obs` column of batches. It matters only to a reference trained with
            `scale=True`, for which each batch is z-scored.
        n_neighbors
            Reference cells that vote on each label.
        layer
            The layer of log-normalised values, in place of `X`.
        key_added
            The name under which the results are stored.
        n_jobs
            Threads; all cores by default.
        copy
            Return a changed copy, and leave `query` as it is.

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
        expression, has_feature = self._align_features(query, layer)
        classifiers = self.fit.classifiers(rounds=self.fit.last_round)
        reference_labels = self.labels.codes.astype(np.int64)

        with use_threads(n_jobs):
            classifier_input = expression
            if self.fit.params["scale"]:
                classifier_input = expression.scaled(batch_codes(query.obs, batch_key))
            blocks = classifiers.map_probabilities(classifier_input, self.fit.rotation.project)
            embedding = np.vstack(list(blocks))

            # One search serves the vote and the novelty.
            neighbors = nearest(self.embedding, max(n_neighbors, SPACING_NEIGHBORS), embedding)
            voters = neighbors.indices[:, :n_neighbors]
            labels, confidence = majority(reference_labels[voters], len(self.labels.categories))
            closest = neighbors.first(SPACING_NEIGHBORS)
            novelty_scores = novelty(
                expression,
                relative_distance=closest.distances.mean(axis=1) / self.spacing,
                labels=labels,
                profiles=self.profiles * has_feature,  # a missing feature is 0 on both sides
                neighbor_profiles=self.profile_of_cell[closest.indices],
                shuffled_cells=order_by_name(query.obs_names),
            )

        query = query.copy() if copy else query
        query.obsm[f"X_{key_added}"] = embedding
        query.obs[f"{key_added}_label"] = Groups(labels, self.labels.categories).categorical()
        query.obs[f"{key_added}_confidence"] = confidence
        query.obs[f"{key_added}_novelty"] = novelty_scores
        query.obs[f"{key_added}_novel"] = novelty_scores > NOVEL_ABOVE
        if self.umap is not None:
            # The winners alone, or a doubtful cell would land in the gap between two islands.
            winners = (reference_labels[voters] == labels[:, None])[:, :, None]
            query.obsm[f"X_{key_added}_umap"] = self.umap[voters].mean(axis=1, where=winners)
        return query if copy else None

    def _align_features(self, query: AnnData, layer: str | None) -> tuple[Matrix, Bools]:
        """Return the query's expression in the reference's features, and mark those that it has."""
        features = self.fit.features
        has_feature = require_shared_features(features, query.var_names, "count as 0")
        reference_column = features.get_indexer(query.var_names)
        shared_columns = np.flatnonzero(reference_column >= 0)
        values = self.fit.read_expression(query, layer).values
        if not query.var_names.equals(features):
            # Renumbering the stored entries' columns leaves the missing features empty.
            values = values[:, shared_columns]
            indices = reference_column[shared_columns].astype(values.indices.dtype)[values.indices]
            values = sparse.csr_array(
                (values.data, indices, values.indptr), shape=(query.n_obs, len(features))
            )
        return Matrix(values), has_feature
