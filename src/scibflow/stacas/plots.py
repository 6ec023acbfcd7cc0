"""The figure of STACAS's guide tree."""

from anndata import AnnData

from scibflow.core.plots.style import COLOURS, FAINT, Figure, shorten, styled
from scibflow.stacas.guide_tree import stored_merge_table, tree_merges


@styled
def stacas_tree(adata: AnnData, *, key: str = "stacas") -> Figure:
    """Draw the order in which STACAS merged its seed batches, with each merge's count of anchors.

    Parameters
    ----------
    adata
        A result of `sf.tl.stacas`.
    key
        The `key_added` of `sf.tl.stacas`.
    """
    table = stored_merge_table(adata, key)
    merges = tree_merges(table)
    # The last merge lists every batch of the seed, in an order in which no branches cross.
    leaves = merges[-1].reference + merges[-1].query if merges else [table["batch"].iloc[0]]
    figure = Figure((1.5 + 0.7 * len(leaves), 1 + 0.35 * len(leaves)))
    axes = figure.add_subplot(frame_on=False, xlim=(0, len(merges) + 0.8))

    # Where each batch's branch ends so far.
    tips = {name: (0.0, float(row)) for row, name in enumerate(leaves)}
    for step, merge in enumerate(merges, start=1):
        reference_tip = tips[merge.reference[0]]
        query_tip = tips[merge.query[0]]
        middle = (reference_tip[1] + query_tip[1]) / 2
        branches = [(reference_tip, COLOURS[0], 2.4), (query_tip, COLOURS[1], 1.2)]
        for (x, y), colour, width in branches:
            axes.plot([x, step, step], [y, y, middle], color=colour, linewidth=width)
        axes.text(step + 0.07, middle - 0.08, f"{merge.n_anchors:,}", size=7, color=FAINT)
        for name in merge.reference + merge.query:
            tips[name] = step, middle

    axes.set_yticks(range(len(leaves)), [shorten(name) for name in leaves])
    axes.set_xticks(range(1, len(merges) + 1))
    axes.set_ylim(len(leaves) - 0.5, -0.5)
    axes.tick_params(length=0)
    caption = "Merge, with its anchors. The thin side is corrected onto the thick one."
    n_others = table["batch"].nunique() - len(leaves)
    if n_others > 0:
        caption += f"\nThen each of the other batches ({n_others}) is corrected onto these."
    axes.set_xlabel(caption)
    return figure
