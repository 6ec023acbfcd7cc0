"""The manual's examples run as they are written."""

import re

import pytest


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("page", "made"),
    [("README.md", "adata"), ("docs/coralysis.md", "query"), ("docs/stacas.md", "both")],
)
def test_examples_run_in_order(page, made, repository, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (repository / page).read_text(), re.S):
        exec(code, names)
    assert names[made].obsm.keys() & {"X_coralysis", "X_stacas"}
