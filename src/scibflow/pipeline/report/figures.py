"""Which figures a report has, and drawing them side by side."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from scibflow import pl
from scibflow.core.files import replacing
from scibflow.pipeline.naming import slug
from scibflow.results import Results


class Drawing(NamedTuple):
    """`kind` is its function in `pl`, and `names` are that function's arguments."""

    kind: str
    heading: str
    names: tuple[str, ...] = ()
    panel: str | None = None

    @property
    def dataset(self) -> str | None:
        return self.names[0] if self.names else None

    @property
    def stem(self) -> str:
        return "_".join(["graph_" * bool(self.panel) + self.kind, *map(slug, self.names)])


def drawings(results: Results) -> Iterator[Drawing]:
    if results.ranking().dropna(subset="overall")["dataset"].nunique() > 1:
        yield Drawing("across_datasets", "Across datasets")
    for dataset in results.datasets:
        ranking, scores = results.ranking(dataset), results.rows("scores", dataset)
        scored, found = (
            ranking[ranking["overall"].notna()],
            set(scores.dropna(subset="value")["metric"]),
        )
        rivals = scored[scored["role"] == "method"]
        inputs = rivals.groupby("method")[["features", "scaling"]].nunique()
        wanted = {
            ("summary", "Every score"): True,
            ("rank_ranges", "Intervals and ranges of ranks"): len(rivals),
            ("rank_vs_weight", "Rank against the batch weight"): len(rivals),
            ("batch_vs_bio", "Batch correction against bio conservation"): len(scored),
            ("cilisi_vs_silhouette", "CiLISI against the label silhouette"): "cilisi" in found,
            ("umaps", "UMAPs of each method's best run"): len(results.rows("umaps", dataset)),
            ("type_scores", "Each cell type"): "label_purity" in found,
            ("composition", "Batches and labels"): True,
            ("input_effects", "The effect of variable genes and of scaling"): (inputs > 1).any(
                axis=None
            ),
            ("metric_heatmap", "Every metric, z-scored"): results.score_matrix(
                dataset
            ).finished.sum()
            > 1,
            ("time_and_memory", "Time and memory"): (
                results.best_runs(dataset)["role"] == "method"
            ).any(),
        }
        yield from (Drawing(*key, (dataset,)) for key, is_wanted in wanted.items() if is_wanted)
        panels = [
            name
            for name in (f"{results.scheme.panel.name}_graph", "scib_graph")
            if name in results.panels
        ]
        if panels and (scores["output"] == "graph").any():
            yield Drawing(
                "summary", "With graph outputs, on the metrics they have", (dataset,), panels[0]
            )
        sweeps = results.rows("sweeps", dataset).dropna(subset="value")
        for name in sweeps.loc[sweeps["metric"].isin(["overall", "accuracy"]), "name"].unique():
            yield Drawing("sweep", f"Sweep: {name}", (dataset, name))
        calls = results.rows("confusion", dataset).drop_duplicates(["name", "method", "kind"])
        for row in calls.itertuples():
            names = dataset, row.name, row.method, row.kind
            yield Drawing("sweep_confusion", f"Sweep: {row.name}, {row.title}, {row.kind}", names)


def draw_all(results: Results, folder: Path, threads: int) -> list[Drawing]:
    """Draw each figure as PNG and PDF."""
    wanted = list(drawings(results))
    draw = partial(_draw, results, folder)
    if threads == 1:
        draw(wanted)
    else:
        with ProcessPoolExecutor(threads, get_context("fork")) as pool:
            list(pool.map(draw, [wanted[first::threads] for first in range(threads)]))
    return wanted


def _draw(results: Results, folder: Path, wanted: list[Drawing]) -> None:
    warnings.filterwarnings("ignore", "Glyph .* missing from")  # a name in another script
    for drawing in wanted:
        options = {"panel": drawing.panel} if drawing.panel else {}
        figure = getattr(pl, drawing.kind)(results, *drawing.names, **options)
        with (
            replacing(folder / f"{drawing.stem}.png") as png,
            replacing(folder / f"{drawing.stem}.pdf") as pdf,
        ):
            pl.save(figure, png, pdf)
