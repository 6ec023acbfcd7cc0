"""Draw docs/studies.md's figures, each on its paper's panel, from the results of studies.yaml.

python benchmarks/study_figures.py RESULTS
"""

import sys
from pathlib import Path

from PIL import Image

import scibflow as sf

FIGURES = Path(__file__).parents[1] / "docs" / "figures"


def shrink(path: Path) -> None:
    """Give an image fewer pixels and colours, as it is kept in the repository."""
    image = Image.open(path).convert("RGB")
    image.thumbnail((1500, 1500))
    image.quantize(colors=128).save(path, optimize=True)


def main(results_folder: str) -> None:
    results = sf.Results.read(results_folder)
    for dataset, sweep in results.sweeps[["dataset", "name"]].drop_duplicates().to_numpy():
        path = FIGURES / f"{dataset}_{sweep}.png"
        panel = "cilisi" if dataset == "pancreas" else "scib"
        sf.pl.save(sf.pl.sweep(results, dataset, sweep, panel=panel, rules="published"), path)
        shrink(path)


if __name__ == "__main__":
    main(sys.argv[1])
