import numpy as np
import pytest
from anndata import AnnData
from numpy.testing import assert_allclose
from scipy import sparse, stats

import scibflow as sf
from scibflow.pipeline.data.task import counts_of
from scibflow.pipeline.storage import store


@pytest.fixture
def forms(counts, lognorm):
    expressed = counts.X.getnnz(axis=0) > 0
    dense, logged = counts.X.toarray()[:, expressed], lognorm.X.toarray()[:, expressed]
    return {
        "counts": sparse.csr_matrix(dense),
        "csc": sparse.csc_matrix(dense.astype(np.int64)),
        "dense": dense.astype(float),
        "log": sparse.csr_matrix(logged),
        "linear": sparse.csc_matrix(np.expm1(logged)),
        "uneven": dense * np.linspace(0.51, 2.3, len(dense))[:, None],
        "scaled": stats.zscore(logged),
        None: None,
    }


@pytest.mark.parametrize(
    ("x", "layers", "raw", "has_counts"),
    [
        ("counts", {}, None, True),
        ("csc", {}, None, True),
        ("dense", {"lognorm": "log"}, None, True),
        ("log", {"counts": "csc"}, None, True),
        ("log", {}, "counts", True),
        ("scaled", {"raw_counts": "dense"}, "log", True),
        (None, {"counts": "counts"}, None, True),
        ("uneven", {"counts": "counts"}, None, True),
        ("scaled", {"raw": "counts"}, "log", True),
        ("log", {}, None, False),
        ("log", {"spliced_counts": "counts"}, None, False),
        ("scaled", {}, "log", False),
        ("linear", {}, None, False),
    ],
)
def test_values_are_normalised_exactly_once(task_of, counts, forms, x, layers, raw, has_counts):
    adata = AnnData(forms["counts"], counts.obs, layers={k: forms[v] for k, v in layers.items()})
    adata.X = forms[x]
    adata.raw = raw and AnnData(forms[raw])
    task = task_of(adata)
    assert_allclose(task.X.toarray(), forms["log"].toarray(), atol=1e-5)
    assert ("depth" in task.obs) == has_counts
    if has_counts:
        assert (counts_of(task) != forms["counts"]).nnz == 0


def test_counts_in_raw_are_matched_to_x_by_gene(task_of, counts, lognorm):
    genes = counts.var_names[counts.X.getnnz(axis=0) > 0][::-2]
    adata = AnnData(lognorm[:, genes].X.copy(), counts.obs, counts.var.loc[genes])
    adata.raw = counts
    assert (counts_of(task_of(adata)) != counts[:, genes].X).nnz == 0


def test_fractional_counts_are_counts(task_of, counts):
    counts.X = counts.X * 0.731
    task = task_of(counts)
    assert_allclose(task.X.expm1().sum(axis=1), 1e4, rtol=1e-4)
    assert "counts" in task.layers


def test_log_values_named_as_counts_are_refused(task_of, lognorm):
    lognorm.raw = lognorm
    with pytest.raises(sf.InputError, match="raw holds log-normalised values"):
        task_of(lognorm, counts="raw")


def test_raw_batches_joined_to_processed_ones_are_refused(task_of, counts, lognorm):
    counts.X = sparse.vstack([counts.X[:150], lognorm.X[150:]])
    with pytest.raises(sf.InputError, match="batch 'batch_2', but counts for 'batch_1'"):
        task_of(counts)


def test_counts_under_other_gene_names_do_not_replace_x(task_of, counts, lognorm):
    lognorm.raw = AnnData(lognorm.layers.pop("counts")[:, ::-1])
    task = task_of(lognorm)
    assert "depth" not in task.obs
    assert task.var_names.isin(counts.var_names).all()


def test_log2_of_small_counts_is_not_taken_for_counts(task_of):
    adata = sf.datasets.simulate(100, 300, depth=100)
    adata.X.data = np.log2(adata.X.data + 1)
    with pytest.raises(sf.InputError, match="could be counts or logarithms"):
        task_of(adata)
    assert task_of(adata, lognorm="X").X.max() == adata.X.max()


@pytest.mark.parametrize(("value", "found"), [(-1.5, "z-scored"), (np.nan, "NaN"), (np.inf, "inf")])
def test_unusable_values_are_named(task_of, counts, value, found):
    counts.X.data[100] = value
    with pytest.raises(sf.InputError, match=f"X holds {found}.*`counts:`"):
        task_of(counts)


@pytest.mark.filterwarnings("ignore:.*names are not unique")
def test_empty_cells_are_reported_and_repeated_names_never_mix(task_of, counts):
    values = counts.X.toarray()
    values[3] = 0
    counts.X = values
    counts.obs_names = ["same", "same", "same-1", *counts.obs_names[3:]]
    counts.var_names = ["gene"] * 300
    task = task_of(counts)
    assert task.uns["dropped"] == ["cell_4"]
    assert task.obs_names.is_unique
    assert task.var_names.is_unique
    assert_allclose(counts_of(task).sum(axis=1), np.delete(values.sum(axis=1), 3))


def test_a_write_that_fails_leaves_the_earlier_file(tmp_path):
    store.write_json({"value": 1}, tmp_path / "result.json")
    with pytest.raises(TypeError):
        store.write_json({"value": object()}, tmp_path / "result.json")
    assert [store.read_json(path) for path in tmp_path.iterdir()] == [{"value": 1}]


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "result.json").write_text('{"format_version": 99}')
    with pytest.raises(sf.InputError, match="later scibflow"):
        store.read_json(tmp_path / "result.json")


@pytest.mark.parametrize("largest", [30_000, 3_000_000])
@pytest.mark.parametrize("assay", ["rna", "adt"])
def test_counts_come_back_exactly_whether_or_not_they_are_stored(task_of, counts, largest, assay):
    counts = counts[:, counts.X.getnnz(axis=0) > 0].copy()
    counts.X.data[::50] = (
        np.random.default_rng(0).integers(largest, size=len(counts.X.data[::50])) + 1
    )
    task = task_of(counts, assay=assay)
    assert ("counts" in task.layers) == (largest > 2**15)
    assert (counts_of(task) != counts.X).nnz == 0


def test_cytof_values_are_z_scored(task_of, counts):
    counts = counts[:, np.argsort(counts.X.getnnz(axis=0))[-20:]].copy()
    counts.X = np.arcsinh(counts.X.toarray() / 5)
    task = task_of(counts, assay="cytof")
    assert_allclose(task.X.toarray(), stats.zscore(counts.X, ddof=1), atol=1e-4)
    assert not task.layers
