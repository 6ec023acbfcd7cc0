"""One seed gives one result, whatever the cache of compiled code holds."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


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
