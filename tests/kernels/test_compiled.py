"""One seed gives one result, whatever the cache of compiled code holds."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import scibflow

# Runs a small kernel on votes of the type given, and prints whether its code came from the cache.
VOTE = """
import json, sys
import numpy as np
from scibflow.core.kernels.voting import majority

winners, _ = majority(np.array([[2, 1, 1], [0, 0, 2]], sys.argv[1]), 3)
assert winners.tolist() == [1, 0]
print(json.dumps(bool(majority.stats.cache_hits)))
"""


def run_python(*arguments, **environment):
    """Run a new interpreter, and read the JSON that it prints."""
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def run_every_kernel(cache, *options):
    script = Path(__file__).with_name("run_every_kernel.py")
    return run_python(script, *options, NUMBA_CACHE_DIR=cache)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """The record of a process that found the cache empty, and the cache that it left."""
    cache = tmp_path_factory.mktemp("cache")
    return run_every_kernel(cache), cache


def test_every_kernel_is_exercised(first_run):
    record, _ = first_run
    assert record["kernels"]
    assert record["compiled"] == record["kernels"], "Add a step to run_every_kernel.py."
    assert not record["loaded"]


def test_loaded_kernels_give_what_newly_compiled_ones_gave(first_run):
    first, cache = first_run
    second = run_every_kernel(cache)
    assert second["loaded"] == first["kernels"]
    assert not second["compiled"]
    assert second["outputs"] == first["outputs"]


@pytest.mark.parametrize("half", [0, 1])
def test_a_half_filled_cache_and_another_order_change_nothing(first_run, half, tmp_path):
    first, cache = first_run
    shutil.copytree(cache, tmp_path / "cache")
    for index in sorted(tmp_path.rglob("*.nbi"))[half::2]:
        index.unlink()
    second = run_every_kernel(tmp_path / "cache", "--backwards")
    assert second["loaded"]
    assert second["compiled"]
    assert second["outputs"] == first["outputs"]


def vote_was_loaded(dtype="int64", **environment):
    return run_python("-c", VOTE, dtype, **environment)


def cache_files(folder):
    return {path.name for path in folder.rglob("*.nb[ic]")}


@pytest.fixture
def package_copy(tmp_path):
    copy = tmp_path / "site" / "scibflow"
    shutil.copytree(scibflow.__path__[0], copy, ignore=shutil.ignore_patterns("__pycache__"))
    return copy


def test_processors_and_signatures_share_no_file(tmp_path):
    jobs = [
        {},
        {"dtype": "int32"},
        {"NUMBA_CPU_FEATURES": ""},
        {"NUMBA_CPU_FEATURES": "", "NUMBA_CPU_NAME": "generic"},
    ]
    # Each job starts from nothing, as the first jobs on a cluster do, and their files then meet.
    for number, job in enumerate(jobs):
        assert not vote_was_loaded(NUMBA_CACHE_DIR=tmp_path / str(number), **job)
        assert not cache_files(tmp_path / str(number)) & cache_files(tmp_path / "shared")
        shutil.copytree(tmp_path / str(number), tmp_path / "shared", dirs_exist_ok=True)
    for job in jobs:
        assert vote_was_loaded(NUMBA_CACHE_DIR=tmp_path / "shared", **job)


@pytest.mark.parametrize("name", ["compiled.py", "lanes.py"])
def test_a_change_to_shared_code_renews_the_cache(name, package_copy, tmp_path):
    environment = {"PYTHONPATH": package_copy.parent, "NUMBA_CACHE_DIR": tmp_path / "cache"}
    assert not vote_was_loaded(**environment)
    assert vote_was_loaded(**environment)
    with (package_copy / "core" / "kernels" / name).open("a") as file:
        file.write("# changed\n")
    assert not vote_was_loaded(**environment)


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache by XDG_CACHE_HOME")
def test_a_read_only_package_uses_the_users_cache(package_copy, tmp_path):
    # A file in the folder's place stops even root, whom permissions do not.
    (package_copy / "core" / "kernels" / "__pycache__").touch()
    environment = {
        "PYTHONPATH": package_copy.parent,
        "NUMBA_CACHE_DIR": "",
        "XDG_CACHE_HOME": tmp_path / "home",
    }
    assert not vote_was_loaded(**environment)
    assert vote_was_loaded(**environment)
    assert cache_files(tmp_path / "home")
