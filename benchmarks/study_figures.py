"""Draw docs/studies.md's figures, each on its paper's panel, from the results of studies.yaml.

python benchmarks/study_figures.py RESULTS
"""

import sys
from pathlib import Path

from PIL import Image

import scibflow as sf

results = sf.Results.read(sys.argv[1])
for dataset, name in results.sweeps[["dataset", "name"]].drop_duplicates().to_numpy():
    path = Path(__file__).parents[1] / "docs" / "figures" / f"{dataset}_{name}.png"
    panel = "cilisi" if dataset == "pancreas" else "scib"
    sf.pl.save(sf.pl.sweep(results, dataset, name, panel=panel, rules="published"), path)
    image = Image.open(path).convert("RGB")
    image.thumbnail((1500, 1500))
    image.quantize(128).save(path, optimize=True)
