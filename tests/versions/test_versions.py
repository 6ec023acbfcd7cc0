"""Numbers may change only with a version, or users' results would go stale without a rerun."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from scibflow.metrics import space
from scibflow.pipeline.records import run
from scibflow.pipeline.report import umaps
from scibflow.pipeline.versions import STAGE_VERSIONS

stages = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("stage_outputs.py"))))
STORED = json.loads(stages.STORED.read_text())
pytestmark = pytest.mark.filterwarnings("ignore")


def versions_of(outputs):
    return {name: entry["versions"] for name, entry in outputs.items()}


def test_the_numbers_are_those_of_the_stated_versions(tmp_path):
    current = stages.current_outputs(tmp_path)
    assert stages.unannounced_changes(STORED, current) == [], "Raise the version of what changed."
    assert versions_of(current) == versions_of(STORED), "Run `make stage-outputs`."


def test_every_stage_has_stored_numbers():
    assert set(STAGE_VERSIONS) < set().union(*versions_of(STORED).values())


def test_a_change_without_a_new_version_is_found_where_it_is(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "NATIVE_EXPRESSION_PCS", 40)
    monkeypatch.setattr(space, "PERPLEXITY", 10)
    monkeypatch.setattr(umaps, "EPOCHS", 100)
    monkeypatch.setitem(STAGE_VERSIONS, "umap", STAGE_VERSIONS["umap"] + 1)
    changes = stages.unannounced_changes(STORED, stages.current_outputs(tmp_path))
    names = {change.partition(" has changed")[0] for change in changes}
    assert {"run: native unintegrated hvg unscaled grid", "score: cilisi"} < names
    assert not names & {"umap", "score: nmi", "run: stacas hvg unscaled grid"}
