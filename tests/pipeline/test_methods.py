"""The contract of every method folder, and the runner's side of it."""

import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scibflow as sf
from scibflow.pipeline.plugin import MethodSettings
from scibflow.pipeline.running.foreign import run_elsewhere
from scibflow.pipeline.running.recording import StepFailure
from scibflow.pipeline.running.runner import run_method
from scibflow.pipeline.settings.manifest import Method, method_folders

FOLDERS = method_folders([Path(__file__).parents[2] / "methods"])
MANIFESTS = {name: Method.read(folder).manifest for name, folder in FOLDERS.items()}
# The rest are in test_environments.py, and in the tests of controls and of precomputed below.
HERE = {n: m for n, m in MANIFESTS.items() if not m.environment.conda and m.citation}
CASES = [(name, "unscaled") for name in HERE] + [
    (name, "scaled") for name, m in HERE.items() if m.reads == "log" and m.takes_scaled
]
QUICK = {"n_runs": 6, "max_epochs": 60}


@pytest.fixture
def output_of(plan_of, made, read):
    """Return a task, and a function that makes the first run of the last method on it."""

    def first_run(*adata, **config):
        plan = plan_of(*adata, **{"seeds": 0, "dimensions": 10} | config)
        run = next(
            row.run for row in plan.table if row.name == plan.table[-1].name and not row.reason
        )
        made(plan, [run.start] if run.start else [])
        return read(plan), lambda: run_method(run, plan.layout, 1)

    return first_run


@pytest.fixture
def run_script(output_of, write_method):
    def run(body, config=(), **manifest):
        folder = write_method("mine", body, **manifest)
        task, call = output_of(methods="mine", method_dirs=folder, **dict(config))
        return task, call()

    return run


def score(task, values, metric):
    (task.obsp if values.shape[1] == task.n_obs else task.obsm)["scored"] = values
    return sf.metrics.score(
        task, "scored", batch_key="batch", label_key="label", metrics=metric
    ).item()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "scaling"), CASES)
def test_contract(name, scaling, output_of, counts):
    manifest = MANIFESTS[name]
    if name == "bbknn":
        pytest.importorskip("annoy")
    quick = {key: value for key, value in QUICK.items() if key in manifest.parameters}
    entry = {"method": name, "parameters": quick}
    # Unsorted cells, a batch of three, and a 90% training share that ends in a batch of one cell.
    adata = counts[np.random.default_rng(0).permutation(450)[:427]].copy()
    adata.obs["batch"] = ["tiny"] * 3 + adata.obs["batch"][3:].tolist()
    task, call = output_of(adata, methods=[entry], scaling=scaling)
    first, again = call(), call()

    assert first.obs_names.equals(adata.obs_names)
    assert {*first.obsm, *first.obsp} == set(manifest.outputs)
    for output, embedding in first.obsm.items():
        assert embedding.shape == (427, 10)
        assert_allclose(again.obsm[output], embedding, atol=1e-4)
        assert score(task, embedding, "asw_label") > 0.53  # mixed-up rows would score 0.5 or less
    for graph in first.obsp.values():
        assert (again.obsp["graph"] != graph).nnz == 0
        assert score(task, graph, "label_purity") > 0.6


def test_scanorama_runs_without_annoy(output_of, monkeypatch):
    for module in [name for name in sys.modules if name.startswith("scanorama")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "annoy", None)
    task, call = output_of(methods="scanorama")
    assert score(task, call().obsm["embedding"], "cilisi") > 0.5


@pytest.mark.parametrize(
    ("name", "mixed", "kept"),
    [
        ("shuffled", True, False),
        ("within_batch", False, False),
        ("within_label", True, True),
        ("one_hot", True, True),
    ],
)
def test_each_control_breaks_what_it_says(output_of, name, mixed, kept):
    task, call = output_of(methods=f"control_{name}")
    embedding = call().obsm["embedding"]
    assert (score(task, embedding, "cilisi") > 0.7) == mixed
    assert (score(task, embedding, "label_purity") > 0.8) == kept


def test_precomputed_scores_the_users_embeddings_but_not_their_umap(plan_of, output_of, counts):
    values = np.random.default_rng(0).normal(size=(450, 8))
    counts.obsm = {"X_mine": values, "X_umap": values[:, :2]}
    counts.X = counts.X.multiply(np.arange(450)[:, None] > 0).tocsr()  # the first cell is dropped
    _, call = output_of(counts, methods="precomputed")
    assert_allclose(call().obsm["embedding"], values[1:], rtol=1e-6)
    assert [row.name for row in plan_of(methods="precomputed").table if not row.reason][1:] == [
        "X_mine"
    ]
    with pytest.raises(sf.InputError, match="Did you mean 'X_mine'"):
        plan_of(methods=[{"method": "precomputed", "parameters": {"key": "X_mien"}}])


def test_the_bridge_to_another_python_keeps_every_output(
    tmp_path, write_method, lognorm, monkeypatch
):
    monkeypatch.setenv("CONDA_PREFIX", sys.prefix)
    (tmp_path / "own.yaml").touch()
    body = """
        assert adata.obs["label"].isna().sum() == 450 - settings.seed
        adata.obsm["embedding"] = adata.X[:, :2].toarray()
        adata.obsp["connectivities"] = adata.X @ adata.X.T > 5000
        return adata[::-1]
    """
    outputs = ["embedding", "expression", "graph"]
    folder = write_method("far", body, outputs=outputs, environment={"conda": "../../own.yaml"})
    method = Method.read(Path(folder, "far"))
    lognorm.obs["label"] = lognorm.obs.pop("cell_type")[:7]
    result = run_elsewhere(method, tmp_path, lognorm, MethodSettings(2, 7, 1, False))[::-1]
    assert result.obs_names.equals(lognorm.obs_names)
    assert_array_equal(result.X, lognorm.X.toarray())
    assert_array_equal(result.obsm["embedding"], lognorm.X[:, :2].toarray())
    assert (result.obsp["connectivities"] != (lognorm.X @ lognorm.X.T > 5000)).nnz == 0
    with pytest.raises(StepFailure, match="AssertionError"):
        run_elsewhere(method, tmp_path, lognorm, MethodSettings(2, 8, 1, False))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("np.zeros((450, 10))", "is constant"),
        ("np.full((450, 40), 3.0)", "is constant"),
        ("1000 + np.random.normal(size=(450, 10)) / 10_000", "is constant"),
        ("np.eye(3)[adata.obs['batch'].cat.codes]", "450 of 450 cells lie on 3 points"),
        ("np.eye(9)[np.arange(450) % 3] + np.random.random((450, 9)) / 1e6", "450 cells lie on"),
        ("np.random.normal(size=(450, 5)) * (np.arange(450) < 50)[:, None]", "lie on one point"),
    ],
)
def test_a_constant_or_collapsed_embedding_is_a_failure(run_script, values, message):
    with pytest.raises(StepFailure, match=message):
        run_script(f'adata.obsm["embedding"] = {values}; return adata')


def test_padding_does_not_hide_a_narrow_embedding(plan_of, made, write_method):
    body = """
        narrow = np.random.normal(size=(450, 8))
        adata.obsm["embedding"] = np.hstack([narrow, narrow, np.ones((450, 14))])
        return adata
    """
    folder = write_method("narrow", body)
    plan = plan_of(methods="narrow, stacas", method_dirs=folder, seeds=0, scaling="unscaled")
    widths = made(plan).ranking().set_index("method")["dimensions"]
    assert widths.to_dict() == {"narrow": 8, "stacas": 30, "unintegrated": 30}


def test_harmony_does_not_stop_before_the_batches_mix(output_of):
    task, call = output_of(sf.datasets.simulate(3000, 1000), methods="harmony", dimensions=30)
    assert score(task, call().obsm["embedding"], "cilisi") > 0.6


def test_a_method_without_labels_sees_only_batches(run_script):
    _, output = run_script("""
        assert not (adata.layers or adata.uns or adata.obsm or adata.raw)
        assert list(adata.obs) == ["batch"]
        adata.obsm["embedding"] = np.arange(adata.n_obs)[:, None]
        return adata
    """)
    # The simulated cells are sorted by batch and type; the order that the method saw is not.
    assert abs(np.corrcoef(output.obsm["embedding"][:, 0], np.arange(450))[0, 1]) < 0.15


@pytest.mark.parametrize("damage", [{}, {"unknown": 0, "shuffled": 0}])
def test_a_method_with_labels_gets_damaged_ones_by_default(run_script, damage):
    body = """
        adata.obsm["embedding"] = np.column_stack([adata.obs["label"].cat.codes, np.arange(450)])
        return adata
    """
    task, output = run_script(body, {"labels": damage}, takes_labels=True)
    given = output.obsm["embedding"][:, 0]
    assert np.sum(given < 0) == (0 if damage else 68)
    wrong = np.mean((given >= 0) & (given != task.obs["label"].cat.codes))
    assert wrong == 0 if damage else 0.1 < wrong < 0.2


def test_a_wider_embedding_is_cut_to_the_size_that_all_have(run_script):
    _, output = run_script('adata.obsm["embedding"] = adata.X.toarray(); return adata')
    assert output.obsm["embedding"].shape == (450, 10)


def test_cells_and_genes_are_restored_by_name(run_script):
    _, plain = run_script("return adata", outputs="expression")
    _, turned = run_script("return adata[::-1, ::-1]", outputs="expression")
    assert_allclose(turned.obsm["expression"], plain.obsm["expression"], atol=1e-3)
    assert_array_equal(turned.uns["variable_genes"], plain.uns["variable_genes"])


def test_scaled_input_is_a_z_score_within_each_batch(run_script):
    body = 'adata.obsm["embedding"] = adata.X[:, :3]; return adata'
    task, output = run_script(body, {"scaling": "scaled"})
    batch = output.obsm["embedding"][task.obs["batch"] == "batch_2"]
    assert_allclose([batch.mean(axis=0), batch.std(axis=0, ddof=1)], [[0] * 3, [1] * 3], atol=1e-4)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return adata[1:]", "449 cells for 450"),
        ("return adata.T", "cells for 450"),
        ("return adata[:, 1:]", "genes for"),
        ("return adata.X", "not an AnnData"),
        ("adata.X.data[0] = np.nan; return adata", "NaN"),
        ("adata.X = np.ones(adata.shape); return adata", "constant"),
    ],
)
def test_a_bad_output_is_a_failure(run_script, body, message):
    with pytest.raises(StepFailure, match=message):
        run_script(body, outputs="expression")
