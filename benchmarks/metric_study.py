"""The STACAS paper's metric study: overcorrection raises iLISI, and not CiLISI.

python benchmarks/metric_study.py docs/figures/metric_study.png
"""

import sys

import pandas as pd
from matplotlib.figure import Figure

import scibflow as sf

# Sample A has both types, B only the second, and C only the first.
COMPOSITION = [[1, 1], [0, 2], [2, 0]]
# The sizes of the batch effect and of the cell types' effect.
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
    """Simulate each scene and score its PCs; return a table of scenes by metrics."""
    rows = {}
    for name, (batch_effect, type_effect) in SCENES.items():
        adata = sf.datasets.simulate(
            n_cells=1000,
            n_genes=2000,
            composition=COMPOSITION,
            batch_effect=batch_effect,
            type_effect=type_effect,
        )
        sf.pp.normalize(adata)
        sf.pp.pca(adata, 10)
        rows[name] = sf.metrics.score(
            adata, "X_pca", batch_key="batch", label_key="cell_type", metrics=list(TITLES)
        ).to_dict()
    return pd.DataFrame(rows).T


def draw(table: pd.DataFrame) -> Figure:
    """Draw a panel of bars for each metric, with the overcorrected scene in a colour of its own."""
    table = table[::-1]  # bars are drawn from the bottom up
    colours = ["#d55e00" if scene == "overcorrected" else "#0072b2" for scene in table.index]
    figure = Figure(figsize=(8, 1.9), layout="constrained")
    panels = figure.subplots(1, len(TITLES), sharey=True)
    for axes, (metric, title) in zip(panels, TITLES.items(), strict=True):
        bars = axes.barh(table.index, table[metric], color=colours)
        axes.bar_label(bars, fmt="%.2f", padding=2, size=8)
        axes.set(title=title, xlim=(0, 1.1))
        axes.spines[["top", "right"]].set_visible(False)
    return figure


if __name__ == "__main__":
    sf.pl.save(draw(study()), sys.argv[1])
