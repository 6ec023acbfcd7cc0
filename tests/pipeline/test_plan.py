import shutil
from collections import Counter
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

import scibflow as sf
from scibflow.pipeline.data import inspection
from scibflow.pipeline.planning.launch import Launch
from scibflow.pipeline.planning.planner import make_plan
from scibflow.pipeline.storage.naming import slug

WIDE = {"n_hvg": 100}


def test_the_grid_makes_each_distinct_run_once(plan_of):
    plan = plan_of(dataset=WIDE, methods=["coralysis", "stacas", "ss_stacas", "scvi"])
    made = Counter(row.name for row in plan.table if not row.reason)
    assert made == {"unintegrated": 2, "coralysis": 12, "stacas": 4, "ss_stacas": 12, "scvi": 6}
    left_out = {(row.name, row.run.scaling) for row in plan.table if row.reason}
    assert left_out == {("unintegrated", "scaled"), ("scvi", "scaled")}


def test_few_genes_make_one_feature_set(plan_of):
    plan = plan_of(methods=[{"method": "stacas", "features": "full"}])
    assert Counter(row.name for row in plan.table if not row.reason) == {
        "unintegrated": 1,
        "stacas": 2,
    }
    assert {row.reason for row in plan.table if row.run.scaling == "unscaled"} == {
        "",
        "hvg and full are the same 300 features",
    }


def test_without_counts_scvi_is_left_out(plan_of, lognorm):
    del lognorm.layers["counts"]
    plan = plan_of(lognorm, methods=["scvi"])
    assert [run.method.name for run in plan.runs] == ["unintegrated"]
    assert all("has none" in run.reason for run in plan.table if run.name == "scvi")


def test_the_baseline_is_in_a_grid_that_is_all_scaled(plan_of):
    runs = plan_of(scaling="scaled").runs
    assert [(run.method.name, run.scaling) for run in runs] == [
        ("unintegrated", "unscaled"),
        ("stacas", "scaled"),
    ]


def test_entries_share_a_run_only_if_their_settings_are_equal(plan_of):
    entries = [
        {"method": "harmony", "name": name, "parameters": {"theta": theta}}
        for name, theta in [("a", 2), ("b", "2e0"), ("c", 4)]
    ]
    plan = plan_of(methods=entries, seeds=0, scaling="unscaled")
    ids = {row.name: row.run.id for row in plan.table if not row.reason}
    assert ids["a"] == ids["b"] != ids["c"]


def test_a_change_renames_exactly_the_runs_that_it_affects(plan_of, write_method):
    def ids(script="return adata", **changes):
        folder = write_method("mine", script)
        settings = {"methods": ["ss_stacas", "mine"], "method_dirs": folder} | changes
        return {run.id: run.method.name for run in plan_of(**settings).runs}

    first = ids()

    def renamed(**changes):
        return {first[run] for run in first.keys() - ids(**changes).keys()}

    assert renamed(batch_weight=0.9, rules="published", seeds=[2, 1, 0, 7]) == set()
    assert renamed(methods=["harmony", "mine", "ss_stacas"]) == set()
    assert renamed(labels={"unknown": 0.5}) == {"ss_stacas"}
    assert renamed(script="return adata.copy()") == {"mine"}
    assert renamed(dataset={"n_hvg": 100}) == {"unintegrated", "ss_stacas", "mine"}


def test_a_known_dataset_is_not_opened_again(plan_of, monkeypatch):
    first = plan_of()
    monkeypatch.delattr(inspection, "inspect")
    assert plan_of().report_id == first.report_id


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metods": []}, "no key 'metods'. Did you mean 'methods'"),
        ({"methods": "harmony, scVI"}, "no method 'scVI'. Did you mean 'scvi'"),
        ({"methods": ["stacas", "stacas"]}, "2 entries called 'stacas'"),
        ({"methods": [{"method": "harmony", "parameters": {"teta": 1}}]}, "mean 'theta'"),
        ({"methods": [{"method": "harmony", "parameters": {"theta": "x"}}]}, "valid number"),
        ({"features": ["hvgs"]}, "features > entry 1: Input should be 'hvg' or 'full'"),
        ({"panels": {"mine": ["kbet", "NMI"]}}, "Did you mean 'nmi'"),
        ({"panels": {"mine": ["kbet"]}}, "both a batch metric and a bio metric"),
        ({"batch_weight": 40}, "less than or equal to 1"),
        ({"dimensions": "auto"}, "or `native`"),
        ({"datasets": None}, "'datasets' is required"),
        ({"datasets": {"x": "x.h5ad"}}, "datasets > x: Expected indented"),
        ({"dataset": {"batch": "b"}}, "study: There is no key 'batch'. Did you mean 'batch_key'"),
        ({"dataset": {"file": "absent.h5ad"}}, "Dataset 'study': There is no .*absent.h5ad"),
        ({"dataset": {"file": __file__}}, "cannot be read as an .h5ad"),
        ({"dataset": {"counts": "umis"}}, "no matrix or layer 'umis'"),
        ({"dataset": {"label_key": "celltype"}, "methods": "x"}, "method 'x'.*mean 'cell_type'"),
    ],
)
def test_bad_configs_get_one_paragraph(plan_of, changes, message):
    with pytest.raises(sf.InputError, match=message) as error:
        plan_of(**changes)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("batch", "same", "only one batch"),
        ("batch", np.resize(["a", "b", None], 450), "'batch' has no value for 150"),
        ("batch", np.arange(450), "barcodes"),
        ("cell_type", "unknown", "fewer than two values"),
    ],
)
def test_bad_columns_are_refused(plan_of, counts, column, values, message):
    counts.obs[column] = values
    with pytest.raises(sf.InputError, match=message):
        plan_of(counts)


def test_a_missing_package_is_refused_with_its_command(plan_of, write_method):
    folder = write_method("mine", "pass", environment={"packages": "not-installed"})
    with pytest.raises(sf.InputError, match="`pip install not-installed`"):
        plan_of(methods="mine", method_dirs=folder)


def test_a_relative_path_may_be_beside_the_config_but_not_ambiguous(study, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    arguments = (
        {"datasets": {2024: study | {"file": "study.h5ad"}}, "methods": []},
        [tmp_path / "my.yaml"],
    )
    (task,) = make_plan(*arguments).tasks
    assert (task.name, *task.files.parts.values()) == ("2024", tmp_path / "study.h5ad")
    (tmp_path / "elsewhere" / "study.h5ad").touch()
    with pytest.raises(sf.InputError, match="could be"):
        make_plan(*arguments)


def test_any_names_give_distinct_safe_folders():
    slugs = [slug(name) for name in ["a b", "a/b", "A b", "a-b", "../..", "é", "", "x" * 300]]
    assert len(set(slugs)) == len(slugs)
    assert all(name.replace("-", "").isalnum() and len(name) < 80 for name in slugs)


def test_a_new_version_of_a_package_renames_only_its_methods_runs(plan_of, monkeypatch):
    def ids():
        return {run.id: run.method.name for run in plan_of(methods="stacas, harmony").runs}

    first, version = ids(), metadata.version
    monkeypatch.setattr(metadata, "version", lambda p: "9" if p == "harmonypy" else version(p))
    assert {first[run] for run in first.keys() - ids().keys()} == {"harmony"}


def test_another_annotation_reruns_only_the_methods_that_take_labels(plan_of, counts):
    counts.obs["broad"] = counts.obs["cell_type"] == "type_1"
    one = plan_of(counts, methods="stacas, ss_stacas")
    both = plan_of(dataset={"label_key": ["cell_type", "broad"]}, methods="stacas, ss_stacas")
    assert [task.name for task in both.tasks] == ["study: cell_type", "study: broad"]
    assert {run.method.name for run in both.runs if run.id not in one.single_bundles} == {
        "ss_stacas"
    }


def test_scanvi_starts_from_the_scvi_run_of_its_seed(plan_of):
    plan = plan_of(methods="scvi, scanvi", sweeps={"label_noise": {"kind": "shuffled"}})
    scvi = {run.seed: run.id for run in plan.runs if run.method.name == "scvi"}
    later = [run for run in plan.runs if run.method.name == "scanvi"]
    assert len(later) == 18
    assert all(run.start.id == scvi[run.seed] for run in later)
    first = plan.single_bundles[scvi[0]]
    assert first in plan.bundles
    assert first.scores in plan.inputs_of(plan.single_bundles[later[0].id])


def test_a_method_with_its_own_environment_is_refused_without_it(plan_of):
    with pytest.raises(sf.InputError, match=r"'seurat_cca'.*`--sdm conda`"):
        plan_of(methods="seurat_cca")


def test_the_default_methods_leave_out_what_is_not_installed(plan_of, monkeypatch):
    def version(package):
        if package == "scvi-tools":
            raise metadata.PackageNotFoundError(package)
        return "1"

    monkeypatch.setattr(metadata, "version", version)
    plan = plan_of(methods=None)
    assert "scvi" not in {row.name for row in plan.table}
    assert "pip install '.[scvi]'" in plan.notices[0]
    with pytest.raises(sf.InputError, match=r"\[scvi\].*extra"):
        plan_of(methods="scvi")


def test_a_grid_past_the_limit_is_refused(plan_of):
    with pytest.raises(sf.InputError, match="more than 50,000 runs"):
        plan_of(methods="harmony", seeds=list(range(30_000)))


def test_short_runs_share_jobs_and_long_ones_do_not(plan_of):
    methods = "coralysis, ss_stacas, harmony, scanorama"
    small = plan_of(dataset=WIDE, methods=methods, seeds=list(range(32)))
    assert len(small.single_bundles) > 500
    assert len(small.bundles) < 25
    large = {"file": None, "simulate": {"n_cells": 200_000, "n_genes": 2000}}
    jobs = plan_of(dataset=large, methods="scvi").bundles
    assert [job.scores.parts[-3] for job in jobs] == ["cpu", "gpu", "gpu", "gpu"]
    request = jobs[-1].request
    assert request.mem_mb(2) == pytest.approx(2 * request.mem_mb(1), abs=1)
    assert request.runtime(3) > request.runtime(2) > request.runtime(1) > 200


def test_controls_are_found_by_their_role(plan_of, write_method):
    write_method("control_tower", "pass")
    folder = write_method("my_null", "pass", role="control")
    names = {row.name for row in plan_of(methods="controls", method_dirs=folder).table}
    assert {"my_null", "control_shuffled"} < names
    assert "control_tower" not in names


def test_a_written_plan_is_read_back_without_its_sources(plan_of, write_method, study):
    folder = write_method("mine", "pass")
    plan = plan_of(methods="mine, scanvi", method_dirs=folder)
    Launch(plan).write()
    shutil.rmtree(folder)
    Path(study["file"]).unlink()
    assert Launch.read(plan.layout.launch).plan.bundles_by_id.keys() == plan.bundles_by_id.keys()
