"""The STACAS paper's metric study: overcorrection raises iLISI, and not CiLISI.

python benchmarks/metric_study.py docs/figures/metric_study.png
"""

import sys

import pandas as pd
from matplotlib.figure import Figure

import scibflow as sf

# Sample A has both types, B only the second, and C only the first.
COMPOSITION = [[1, 1], [0, 2], [2, 0]]
SCENES = {
    "strong batch effect": (0.10, 0.5),
    "mild batch effect": (0.06, 0.5),
    "no batch effect": (0, 0.5),
    "overcorrected": (0, 0),
}
TITLES = {
    "norm_ilisi": "iLISI (0 to 1)",
    "cilisi": "CiLISI",
    "asw_label": "Label ASW (0.5 is none)",
}


def study() -> pd.DataFrame:
    rows = {}
    for name, (batch_effect, type_effect) in SCENES.items():
        adata = sf.datasets.simulate(
            1000, 2000, composition=COMPOSITION, batch_effect=batch_effect, type_effect=type_effect
        )
        sf.pp.normalize(adata)
        sf.pp.pca(adata, 10)
        rows[name] = sf.metrics.score(
            adata, "X_pca", batch_key="batch", label_key="cell_type", metrics=list(TITLES)
        ).to_dict()
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    table = study()
    figure = Figure((8, 1.9), layout="constrained")
    for axes, (name, title) in zip(figure.subplots(1, 3, sharey=True), TITLES.items(), strict=True):
        bars = axes.barh(table.index[::-1], table[name][::-1], color=["#d55e00", *["#0072b2"] * 3])
        axes.bar_label(bars, fmt="%.2f", padding=2, size=8)
        axes.set(title=title, xlim=(0, 1.1))
        axes.spines[["top", "right"]].set_visible(False)
    sf.pl.save(figure, sys.argv[1])
