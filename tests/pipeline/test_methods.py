"""The contract of every method folder, and the runner's side of it."""

import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scibflow as sf
from scibflow.pipeline.manifest import Method, method_folders
from scibflow.pipeline.runner import BadOutput, run_method
from scibflow.pipeline.task import prepare

FOLDERS = method_folders([Path(__file__).parents[2] / "methods"])
MANIFESTS = {name: Method.read(folder).manifest for name, folder in FOLDERS.items()}
CASES = [(name, "unscaled") for name in MANIFESTS] + [
    (name, "scaled") for name, m in MANIFESTS.items() if m.reads == "log" and not m.baseline
]
QUICK = {"n_runs": 6, "max_epochs": 60}


@pytest.fixture
def run_of(plan_of):
    """Return a task, and the first run of the last method on it."""

    def first_run(*adata, **config):
        plan = plan_of(*adata, **{"seeds": 0, "dimensions": 10} | config)
        run = next(run for run in plan.runs.values() if run.name == plan.table[-1].name)
        return prepare(run.task)[0], run

    return first_run


@pytest.fixture
def run_script(run_of, write_method):
    def run(body, config=(), **manifest):
        folder = write_method("mine", body, **manifest)
        task, run = run_of(methods="mine", method_dirs=folder, **dict(config))
        return task, run_method(task, run, 1)

    return run


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "scaling"), CASES)
def test_contract(name, scaling, run_of, counts):
    manifest = MANIFESTS[name]
    quick = {key: value for key, value in QUICK.items() if key in manifest.parameters}
    entry = {"method": name, "parameters": quick}
    # Unsorted cells, a batch of three, and a 90% training share that ends in a batch of one cell.
    adata = counts[np.random.default_rng(0).permutation(450)[:427]].copy()
    adata.obs["batch"] = ["tiny"] * 3 + adata.obs["batch"][3:].tolist()
    task, run = run_of(adata, methods=[entry], scaling=scaling)
    first, again = run_method(task, run, 1), run_method(task, run, 1)

    assert manifest.baseline or manifest.citation
    assert first.obs_names.equals(adata.obs_names)
    assert {*first.obsm, *first.obsp} == set(manifest.outputs)
    for output, embedding in first.obsm.items():
        assert embedding.shape == (427, 10)
        assert_allclose(again.obsm[output], embedding, atol=1e-4)
        # Rows that were mixed up would score 0.5 or less.
        task.obsm["scored"] = embedding
        keys = {"batch_key": "batch", "label_key": "label", "metrics": "asw_label"}
        assert sf.metrics.score(task, "scored", **keys).item() > 0.53


def test_scanorama_runs_without_annoy(run_of, monkeypatch):
    for module in [name for name in sys.modules if name.startswith("scanorama")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "annoy", None)
    task, run = run_of(methods="scanorama")
    task.obsm["scored"] = run_method(task, run, 1).obsm["embedding"]
    keys = {"batch_key": "batch", "label_key": "label", "metrics": "cilisi"}
    assert sf.metrics.score(task, "scored", **keys).item() > 0.5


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
    body = (
        'adata.obsm["embedding"] = adata.obs["label"].cat.codes.to_numpy()[:, None]; return adata'
    )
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
    ],
)
def test_a_bad_output_is_a_failure(run_script, body, message):
    with pytest.raises(BadOutput, match=message):
        run_script(body, outputs="expression")
