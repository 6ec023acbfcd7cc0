"""Installing into a clean environment outside the checkout: `make test-install`."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.install


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_install_makes_a_report_without_torch(source, repository, counts, tmp_path):
    def run(*command):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(command, cwd=tmp_path, check=False, **options).stdout

    run(sys.executable, "-m", "venv", "clean")
    pip, scibflow = (tmp_path / "clean" / "bin" / name for name in ("pip", "scibflow"))
    if source == "wheel":  # with the newest dependencies
        run(pip, "wheel", "--no-deps", repository)
        told = run(pip, "install", *tmp_path.glob("*.whl"))
    else:
        told = run(
            pip, "install", f"git+{repository.as_uri()}", "-c", repository / "envs" / "pinned.txt"
        )
    assert "Successfully installed" in told
    assert "torch" not in run(pip, "list")

    counts.write_h5ad(tmp_path / "study.h5ad")
    command = scibflow, "run", "study.h5ad", "--batch-key", "batch", "--label-key", "cell_type"
    assert "[scvi]" in run(*command, "--methods", "scvi")
    assert "`--sdm conda`" in run(*command, "--methods", "seurat_cca")
    told = run(*command, "--seeds", "0")
    assert told.endswith("Report: results/report.html\n"), told
    assert "Coralysis" in (tmp_path / "results" / "report.html").read_text()
