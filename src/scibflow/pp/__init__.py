"""Preparing data: normalising, choosing genes, scaling, PCA, and damaging labels."""

from scibflow.pp._damage_labels import damage_labels
from scibflow.pp._normalize import Assay, normalize
from scibflow.pp._pca import pca
from scibflow.pp._scale import scale
from scibflow.pp._variable_genes import highly_variable_genes

__all__ = ["Assay", "damage_labels", "highly_variable_genes", "normalize", "pca", "scale"]
