"""What runs again follows the content, and Snakemake's options."""

import os
import shutil
from pathlib import Path

import anndata
import pandas as pd
import pytest

import scibflow as sf
from scibflow.pipeline.records import run as run_records
from scibflow.pipeline.running.runner import run_method
from scibflow.pipeline.storage import content
from scibflow.pipeline.versions import STAGE_VERSIONS

EMBED = 'adata.obsm["embedding"] = adata.X[:, :5].toarray(); return adata'


def both_steps(*methods):
    return sorted(f"{step} {method}" for step in ("integrate", "score") for method in methods)


def run_ids(plan):
    return {run.id for run in plan.runs}


def edit_keeping_the_date(path, old, new):
    before = path.stat()
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def snapshot(folder):
    """Snakemake keeps notes of its own, even in a dry run."""
    paths = [path for path in folder.rglob("*") if ".snakemake" not in path.parts]
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in paths}


@pytest.fixture
def settled(monkeypatch):
    """Have hashes remembered at once, as they are for files that are some seconds old."""
    monkeypatch.setattr(content, "SLOWEST_TICK_SECONDS", -1)


def test_a_files_date_and_name_do_not_count(plan_of, study, tmp_path, settled):
    first = run_ids(plan_of())
    os.utime(study["file"], (0, 0))
    assert run_ids(plan_of()) == first
    copy = shutil.copy(study["file"], tmp_path / "renamed.h5ad")
    assert run_ids(plan_of(dataset={"file": str(copy)})) == first


def test_an_edit_that_keeps_the_size_and_date_counts(plan_of, study, settled):
    first = run_ids(plan_of())
    edit_keeping_the_date(Path(study["file"]), b"type_4", b"type_X")
    plan = plan_of()
    assert not run_ids(plan) & first
    assert ("batch_1", "type_X") in plan.tasks[0].cell_counts


def test_another_table_of_the_same_name_size_and_date_counts(plan_of, counts, tmp_path, settled):
    labels = []
    for folder in "one", "two":
        table = tmp_path / folder / "meta.csv"
        table.parent.mkdir()
        (folder + counts.obs["cell_type"].astype(str)).rename("kind").to_csv(table)
        os.utime(table, (0, 0))
        (task,) = plan_of(dataset={"metadata": str(table), "label_key": "kind"}).tasks
        labels.append({label[:3] for _, label in task.cell_counts})
    assert labels == [{"one"}, {"two"}]


def test_an_edit_inside_a_folder_of_data_counts(plan_of, counts, tmp_path, settled):
    dataset = {"file": str(tmp_path / "study.zarr")}
    counts.write_zarr(dataset["file"])
    first = run_ids(plan_of(dataset=dataset))
    assert run_ids(plan_of(dataset=dataset)) == first
    counts.X.data[0] += 1
    counts.write_zarr(dataset["file"])
    assert not run_ids(plan_of(dataset=dataset)) & first


def test_an_unchanged_file_is_hashed_once(plan_of, monkeypatch, settled):
    first = run_ids(plan_of())
    monkeypatch.delattr(content.hashlib, "file_digest")
    assert run_ids(plan_of()) == first


def test_a_file_that_was_just_written_is_not_trusted_to_stay_so(tmp_path):
    (tmp_path / "new").write_text("a second edit could have the same time")
    digests = content.ContentDigests()
    digests.of(tmp_path / "new")
    assert digests.remembered == {}


@pytest.mark.parametrize("place", ["linked file", "linked folder", "beside a shared script"])
def test_a_module_that_a_method_can_import_counts(plan_of, write_method, tmp_path, place, settled):
    module = tmp_path / "elsewhere" / "helper.py"
    module.parent.mkdir()
    module.write_text("WEIGHT = 1")
    script = module.with_name("script.py")
    script.write_text("import helper")
    manifest = {"script": str(script)} if place == "beside a shared script" else {}
    folder = Path(write_method("mine", EMBED, **manifest), "mine")
    if place == "linked file":
        (folder / "helper.py").symlink_to(module)
    elif place == "linked folder":
        (folder / "package").symlink_to(module.parent)
        (module.parent / "loop").symlink_to(folder)
    config = {"methods": "mine", "method_dirs": str(folder.parent)}
    first = run_ids(plan_of(**config))
    edit_keeping_the_date(module, b"1", b"2")
    assert {name.split("/")[1] for name in first - run_ids(plan_of(**config))} == {"mine"}


@pytest.mark.parametrize(
    ("stage", "renamed"),
    [
        ("task", {"grid", "mapping", "scores", "report"}),
        ("run", {"grid", "mapping", "scores", "report"}),
        ("mapping", {"mapping", "report"}),
        ("score", {"scores", "report"}),
        ("umap", {"report"}),
        ("report", {"report"}),
    ],
)
def test_a_stages_version_renames_what_follows_from_it(plan_of, monkeypatch, stage, renamed):
    def names():
        plan = plan_of(sweeps={"reference_mapping": {"reference": "batch_1"}})
        grid, mapping = plan.runs[0], plan.runs[-1]
        scores = plan.layout.scores(grid)
        return {"grid": grid.id, "mapping": mapping.id, "scores": scores, "report": plan.report_id}

    first = names()
    monkeypatch.setitem(STAGE_VERSIONS, stage, STAGE_VERSIONS[stage] + 1)
    assert {key for key, name in names().items() if name != first[key]} == renamed


def test_a_methods_version_and_the_native_size_rename_only_their_runs(
    plan_of, write_method, monkeypatch
):
    def ids(version):
        folder = write_method("mine", EMBED, version=version)
        return run_ids(plan_of(methods="mine", method_dirs=folder, dimensions="native"))

    first = ids(1)
    assert {name.split("/")[1] for name in first - ids(2)} == {"mine"}
    monkeypatch.setattr(run_records, "NATIVE_EXPRESSION_PCS", 40)
    assert {name.split("/")[1] for name in first - ids(1)} == {"unintegrated"}


def test_what_changes_while_a_job_waits_is_not_stored_under_its_old_name(
    plan_of, made, write_method, counts, study
):
    plan = plan_of(methods="mine", method_dirs=write_method("mine", EMBED))
    made(plan, [])
    write_method("mine", "return adata")
    with pytest.raises(sf.InputError, match="code or packages have changed"):
        run_method(plan.runs[-1], plan.layout, 1)
    (counts[::-1]).write_h5ad(study["file"])
    with pytest.raises(sf.InputError, match="has changed since the workflow started"):
        made(plan, [])


def test_looking_changes_nothing_on_disk(snakemake, call, tmp_path):
    def look(*options, **config):
        earlier = snapshot(tmp_path / "results")
        result = snakemake(*options, **{"methods": "stacas"} | config)
        assert result.returncode == 0, result.stdout
        assert snapshot(tmp_path / "results") == earlier
        return result.stdout

    look("--dry-run")
    look("--dag")
    assert "In all: 2 runs" in call("scibflow", "check", "--config", "my.yaml").stdout
    assert not (tmp_path / "results").exists()

    snakemake(methods="stacas")
    assert "rule integrate" in look("--dry-run", "--forceall")
    assert "rule report" in look("--dry-run", batch_weight=0.5)
    assert "Nothing to be done" in look("--dry-run")

    look("--report", "snakemake.html")
    collected = (tmp_path / "snakemake.html").read_text()
    assert all(figure.name in collected for figure in tmp_path.glob("results/figures/*.png"))
    assert collected.count("data:image/png") >= 8

    shutil.rmtree(tmp_path / "results" / "runs" / "study" / "stacas")
    planned = look("--dry-run")
    assert "bundle=study/stacas" in planned
    assert "bundle=study/unintegrated" not in planned


def test_forcing_makes_runs_again(snakemake, write_method, tmp_path):
    body = 'adata.obsm["embedding"] = np.random.default_rng().normal(size=(450, 5)); return adata'
    config = {"methods": "noise", "method_dirs": write_method("noise", body)}

    def results():
        tables = sf.Results.read(tmp_path / "results")
        own = "method == 'noise'"
        return tables.scores.query(own)["value"].sum(), tables.umaps.query(own)["x"].sum()

    snakemake(**config)
    first = results()
    assert snakemake("--forceall", **config).steps == both_steps("noise", "unintegrated")
    assert all(new != old for new, old in zip(results(), first, strict=True))
    assert snakemake("--forcerun", "report", **config).steps == []

    (table,) = tmp_path.glob("results/bundles/cpu/study/noise-*.tsv")
    assert pd.read_table(table)["value"].sum() == pytest.approx(results()[0])
    until = "--until", "integrate"
    assert snakemake("-R", table.relative_to(tmp_path), *until, **config).steps == both_steps(
        "noise"
    )
    for rule in "integrate", "prepare":
        result = snakemake("--forcerun", rule, *until, **config)
        assert result.steps == both_steps("noise", "unintegrated")
    assert snakemake(**config).steps == []


def test_a_retry_of_a_forced_job_makes_only_the_run_that_failed(snakemake, write_method, tmp_path):
    body = f"""
        with open("calls", "a") as calls:
            calls.write(str(settings.seed))
        if settings.seed == 1 and os.path.exists("bad"):
            os.remove("bad")
            raise RuntimeError("once")
        {EMBED}
    """
    config = {"methods": "mine", "method_dirs": write_method("mine", body), "seeds": [0, 1]}
    snakemake("--until", "integrate", **config)
    (tmp_path / "bad").touch()
    result = snakemake(
        "--forcerun", "integrate", "--retries", "1", "--until", "integrate", **config
    )
    assert result.returncode == 0, result.stdout
    assert (tmp_path / "calls").read_text() == "01" + "011"


def test_a_run_is_made_again_with_the_one_that_it_starts_from(snakemake, write_method, tmp_path):
    write_method("first", f"adata.uns['state'] = time.time()\n{EMBED}")
    config = {
        "methods": "second",
        "method_dirs": write_method("second", EMBED, starts_from="first"),
    }
    snakemake(**config)
    shutil.rmtree(tmp_path / "results" / "runs" / "study" / "first")
    assert snakemake(**config).steps == both_steps("first", "second")


def test_deleted_tasks_are_prepared_again_and_no_run_is(snakemake, call, tmp_path):
    snakemake(methods="stacas")
    shutil.rmtree(tmp_path / "results" / "tasks")
    assert "Run scibflow again" in call("scibflow", "export", "best.h5ad").stdout
    assert "Nothing to be done" in snakemake(methods="stacas").stdout
    assert "Wrote STACAS" in call("scibflow", "export", "best.h5ad").stdout

    shutil.rmtree(tmp_path / "results" / "tasks")
    result = snakemake(methods="stacas, harmony")
    assert (result.returncode, result.steps) == (0, both_steps("harmony"))
    assert "Harmony" in (tmp_path / "results" / "report.html").read_text()


def test_a_moved_project_exports_and_reruns_nothing(call, counts, tmp_path):
    old, new = tmp_path / "old", tmp_path / "disk" / "new"
    (old / "data").mkdir(parents=True)
    counts.write_h5ad(old / "data" / "study.h5ad")
    keys = ["--batch-key", "batch", "--label-key", "cell_type", "--methods", "stacas"]
    assert call("scibflow", "run", "data/study.h5ad", *keys, cwd=old).returncode == 0

    shutil.copytree(old, new, copy_function=shutil.copy)  # with new dates
    counts[::-1].write_h5ad(old / "data" / "study.h5ad")
    assert "Wrote STACAS" in call("scibflow", "export", "copied.h5ad", cwd=new).stdout
    shutil.rmtree(old)
    assert "Wrote STACAS" in call("scibflow", "export", "moved.h5ad", cwd=new).stdout
    assert anndata.read_h5ad(new / "moved.h5ad").obs_names.equals(counts.obs_names)

    (new / "data").rename(new / "inputs")
    assert "no longer at" in call("scibflow", "export", "lost.h5ad", cwd=new).stdout
    runs = snapshot(new / "results" / "runs")
    assert call("scibflow", "run", "inputs/study.h5ad", *keys, cwd=new).returncode == 0
    assert snapshot(new / "results" / "runs") == runs
    assert "Wrote STACAS" in call("scibflow", "export", "found.h5ad", cwd=new).stdout
