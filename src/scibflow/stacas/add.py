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
from scibflow.core.kernels.matrix import as_csr
from scibflow.core.slots import batches_of, labels_of, log_expression_of
from scibflow.stacas.integrate import stacas

REFERENCE = "(reference)"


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
        A result of `stacas` or of this function, with `keep_expression=True`.
    new
        Log-normalised cells x genes, in `X` or `layer`. `batch_key` is its column of batches.
    label_key
        Labels, in whichever of the two has this column.
    options
        Passed to `stacas`; `n_comps` is the reference's by default.

    Returns
    -------
    A new AnnData of the reference's cells and then the new ones, on the reference's features that
    both have. `X` is uncorrected, `obs["is_reference"]` tells them apart, and the other slots are
    those of `stacas`, with the reference as one batch.
    """
    require(
        f"{key}_expression" in reference.obsm,
        "The reference has no corrected expression. Integrate it with `keep_expression=True`.",
    )
    params, features = reference.uns[key]["params"], pd.Index(reference.uns[key]["features"])
    require(not (params["scale"] or options.get("scale")), "Scaled data cannot be added to.")
    shared = require_shared_features(features, new.var_names, "are left out")
    genes = features[shared]
    require(genes.isin(reference.var_names).all(), "The reference has lost some of its features.")
    require_shared_features(genes, reference.var_names, "")

    def part(adata: AnnData, name: str | None, is_reference: bool) -> AnnData:
        columns = pd.Series(np.arange(adata.n_vars), adata.var_names)[genes].to_numpy()
        values = as_csr(log_expression_of(adata, name))
        whole = np.array_equal(columns, np.arange(adata.n_vars))
        obs = adata.obs.assign(is_reference=is_reference)
        values = sparse.csr_matrix(values if whole else values[:, columns])
        return AnnData(values, obs, pd.DataFrame(index=genes))

    batches = batches_of(new.obs, batch_key, fewest=1)
    parts = [part(reference, params.get("layer"), True), part(new, layer, False)]
    require(
        parts[1].X.min() >= 0 or parts[0].X.min() < 0,
        "The new expression has negative values, unlike the reference's. Give it before scaling.",
    )
    _share_categories(parts[0].obs, parts[1].obs)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of repeated names
        both = anndata.concat(parts, join="outer")
    both.obs_names_make_unique()

    obs = pd.DataFrame(index=both.obs_names)
    obs["batch"] = np.concatenate([[REFERENCE] * reference.n_obs, batches.names[batches.codes]])
    if label_key is not None:
        obs["label"] = labels_of(both.obs, label_key).categorical()
    corrected = sparse.csr_matrix(reference.obsm[f"{key}_expression"][:, shared])
    work = AnnData(sparse.vstack([corrected, parts.pop().X]), obs, both.var)
    settings = {"n_comps": params["n_comps"], "label_key": label_key and "label"} | options
    stacas(work, "batch", features="all", reference=REFERENCE, key_added=key, **settings)

    work.uns[key]["params"] |= {"batch_key": batch_key, "label_key": label_key}
    both.obsm, both.uns = work.obsm, work.uns
    return both


def _share_categories(old: pd.DataFrame, added: pd.DataFrame) -> None:
    """A column of mixed types, or of text and gaps, could not be saved."""
    for name in old.columns.union(added.columns):
        sides = [obs for obs in (old, added) if name in obs]
        numbers = all(obs[name].dtype.kind in "iuf" for obs in sides)
        if not numbers and name != "is_reference":
            groups = [obs[name].astype(str).where(obs[name].notna()) for obs in sides]
            kind = pd.CategoricalDtype(sorted(set(pd.concat(groups).dropna())))
            for obs, values in zip(sides, groups, strict=True):
                obs[name] = values.astype(kind)
