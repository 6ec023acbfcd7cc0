"""Adding samples to a reference that STACAS has already integrated."""

import warnings
from typing import Any

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from scibflow.core.checks import require_shared_features
from scibflow.core.errors import require
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.negative_values import has_negative_values, refuse_negative_values
from scibflow.core.slots import batches_of, labels_of, log_expression_of
from scibflow.stacas.integrate import stacas

# The batch name that all the reference's cells get.
REFERENCE_BATCH = "(reference)"


def stacas_add(
    reference: AnnData,
    new: AnnData,
    batch_key: str,
    *,
    label_key: str | None = None,
    layer: str | None = None,
    key: str = "stacas",
    **options: Any,
) -> AnnData:
    """Correct each new batch, by itself, onto an integrated reference, which stays as it is.

    Parameters
    ----------
    reference
        A result of `sf.tl.stacas` or of this function, with `keep_expression=True`.
    new
        Log-normalised cells x genes.
    batch_key
        The `obs` column of batches in `new`.
    label_key
        The `obs` column of labels, in whichever of the two has it.
    layer
        The layer of log-normalised values in `new`, in place of `X`.
    key
        The name under which the reference's results are stored, and the new ones will be.
    options
        Passed to `sf.tl.stacas`; `n_comps` is the reference's by default.

    Returns
    -------
    A new AnnData of the reference's cells and then the new ones, on the reference's features that
    both have, with:

    `X`
        The uncorrected expression.
    `obs`
        The columns of both, and `is_reference`, which tells them apart.
    `obsm`, `uns[key]`
        What `sf.tl.stacas` sets, with the reference as one batch.
    """
    require(
        f"{key}_expression" in reference.obsm,
        "The reference has no corrected expression. Integrate it with `keep_expression=True`.",
    )
    params = reference.uns[key]["params"]
    require(not (params["scale"] or options.get("scale")), "Scaled data cannot be added to.")
    features = pd.Index(reference.uns[key]["features"])
    shared = require_shared_features(features, new.var_names, "are left out")
    genes = features[shared]
    _require_each_gene_once(reference, genes)
    batches = batches_of(new.obs, batch_key, fewest=1)

    both = _join(
        _on_genes(reference, genes, layer=params.get("layer"), is_reference=True),
        _on_genes(new, genes, layer=layer, is_reference=False),
    )

    # STACAS is given the reference's corrected values, as a single batch that it must not move.
    obs = pd.DataFrame(index=both.obs_names)
    obs["batch"] = np.concatenate(
        [[REFERENCE_BATCH] * reference.n_obs, batches.names[batches.codes]]
    )
    if label_key is not None:
        obs["label"] = labels_of(both.obs, label_key).categorical()
    corrected = sparse.csr_matrix(reference.obsm[f"{key}_expression"][:, shared])
    scratch = AnnData(sparse.vstack([corrected, both.X[reference.n_obs :]]), obs=obs, var=both.var)
    settings = {
        "n_comps": params["n_comps"],
        "label_key": None if label_key is None else "label",
        **options,
    }
    stacas(scratch, "batch", features="all", reference=REFERENCE_BATCH, key_added=key, **settings)

    both.obsm = scratch.obsm
    both.uns = scratch.uns
    both.uns[key]["params"] |= {"batch_key": batch_key, "label_key": label_key}
    return both


def _require_each_gene_once(reference: AnnData, genes: pd.Index) -> None:
    """Refuse a reference in which those genes have been dropped or repeated since integration."""
    names = reference.var_names
    require(genes.isin(names).all(), "The reference has lost some of its features.")
    require(
        names[names.isin(genes)].is_unique,
        "Some feature names repeat. Call `var_names_make_unique()` on the data first.",
    )


def _on_genes(adata: AnnData, genes: pd.Index, *, layer: str | None, is_reference: bool) -> AnnData:
    """Return an AnnData of only `obs` and the log-normalised expression of those genes."""
    # `get_indexer` would refuse repeated names even among the genes that are left out.
    columns = pd.Series(np.arange(adata.n_vars), index=adata.var_names)[genes].to_numpy()
    matrix = Matrix.of(log_expression_of(adata, layer)).columns(columns)
    return AnnData(
        sparse.csr_matrix(matrix.values),
        obs=adata.obs.assign(is_reference=is_reference),
        var=pd.DataFrame(index=genes),
    )


def _join(reference: AnnData, new: AnnData) -> AnnData:
    """Stack two results of `_on_genes`, keeping every `obs` column and making cell names unique."""
    if not has_negative_values(reference.X):
        refuse_negative_values(new.X, unlike="the reference's")
    _harmonise_obs(reference.obs, new.obs)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of repeated names
        both = anndata.concat([reference, new], join="outer")
    both.obs_names_make_unique()
    return both


def _harmonise_obs(reference: pd.DataFrame, new: pd.DataFrame) -> None:
    """Give each column that is not numeric the same categories of text in both tables, in place.

    Stacked as they are, they could hold mixed types, or text and gaps, which cannot be saved.
    """
    for name in reference.columns.union(new.columns):
        tables = [obs for obs in (reference, new) if name in obs]
        is_numeric = all(obs[name].dtype.kind in "iuf" for obs in tables)
        if is_numeric or name == "is_reference":
            continue
        texts = [obs[name].astype(str).where(obs[name].notna()) for obs in tables]
        dtype = pd.CategoricalDtype(sorted(set(pd.concat(texts).dropna())))
        for obs, values in zip(tables, texts, strict=True):
            obs[name] = values.astype(dtype)
