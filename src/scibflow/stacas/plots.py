"""STACAS's guide tree."""

from anndata import AnnData

from scibflow.core.plots.style import COLOURS, FAINT, Figure, shorten, styled
from scibflow.stacas.guide_tree import stored_merges, tree_steps


@styled
def stacas_tree(adata: AnnData, *, key: str = "stacas") -> Figure:
    """Draw the seed's merges in order, with the anchors that each used."""
    table = stored_merges(adata, key)
    steps = tree_steps(table)
    leaves = steps[-1][0] + steps[-1][1] if steps else [table["batch"].iloc[0]]
    figure = Figure((1.5 + 0.7 * len(leaves), 1 + 0.35 * len(leaves)))
    axes = figure.add_subplot(frame_on=False, xlim=(0, len(steps) + 0.8))
    tips = {name: (0.0, float(row)) for row, name in enumerate(leaves)}
    for number, (reference, query, n_anchors) in enumerate(steps, 1):
        middle = (tips[reference[0]][1] + tips[query[0]][1]) / 2
        for side, colour, width in (reference, COLOURS[0], 2.4), (query, COLOURS[1], 1.2):
            x, y = tips[side[0]]
            axes.plot([x, number, number], [y, y, middle], color=colour, linewidth=width)
        axes.text(number + 0.07, middle - 0.08, f"{n_anchors:,}", size=7, color=FAINT)
        tips |= dict.fromkeys(reference + query, (number, middle))
    axes.set_yticks(range(len(leaves)), [shorten(name) for name in leaves])
    axes.set_xticks(range(1, len(steps) + 1))
    axes.set_ylim(len(leaves) - 0.5, -0.5)
    axes.tick_params(length=0)
    others = table["batch"].nunique() - len(leaves)
    axes.set_xlabel(
        "Merge, with its anchors. The thin side is corrected onto the thick one."
        + f"\nThen each of the other batches ({others}) is corrected onto these." * (others > 0)
    )
    return figure
