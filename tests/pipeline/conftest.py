import textwrap

import pytest
import yaml

from scibflow.pipeline.plan import make_plan


@pytest.fixture
def study(tmp_path, counts):
    """A config's entry for `counts`, saved as a file."""
    counts.write_h5ad(tmp_path / "study.h5ad")
    return {"file": str(tmp_path / "study.h5ad"), "batch_key": "batch", "label_key": "cell_type"}


@pytest.fixture
def plan_of(tmp_path, repository, study):
    """Plan `study`, or other data written over its file, with changes to the config."""

    def plan(adata=None, dataset=(), **config):
        if adata is not None:
            adata.write_h5ad(study["file"])
        defaults = {
            "datasets": {"study": study | dict(dataset)},
            "methods": ["stacas"],
            "outdir": str(tmp_path / "out"),
        }
        return make_plan(defaults | config, repository / "methods")

    return plan


@pytest.fixture
def write_method(tmp_path):
    """Write a method outside the repository, and return the entry for `method_dirs`."""

    def write(name, body, **manifest):
        folder = tmp_path / "my methods" / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "method.yaml").write_text(yaml.safe_dump({"title": name} | manifest))
        header = "import numpy as np\n\ndef integrate(adata, settings):\n"
        (folder / "method.py").write_text(header + textwrap.indent(textwrap.dedent(body), "    "))
        return str(folder.parent)

    return write
