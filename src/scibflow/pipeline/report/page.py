"""The report as one HTML file that needs no network."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from scibflow.core.files import replacing
from scibflow.metrics.catalog import METRICS
from scibflow.pipeline.report.figures import Drawing
from scibflow.pipeline.report.methods_text import methods_paragraph
from scibflow.pl import method_styles
from scibflow.results.folder import Results, distinct_failures
from scibflow.results.ranking.scheme import available_rescalings
from scibflow.results.verdict import Verdict, cautions

# Base64 makes these a third larger, and the page stays under 15 MB.
BYTES_FOR_IMAGES = 9_000_000
WIDEST_IMAGE, LONGEST_IMAGE, QUALITY = 1800, 8000, 80
# A PNG has 170 dots to the inch, and a page 96.
PAGE_PIXELS_PER_DOT = 0.62


def write_page(
    results: Results, verdicts: list[Verdict], figures: list[Drawing], root: Path
) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("template")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    share = BYTES_FOR_IMAGES / len(figures)
    images = [(d, *_embedded(root / "figures" / f"{d.stem}.png", share)) for d in figures]
    paragraph, citations = methods_paragraph(results)
    page = templates.get_template("report.html").render(
        results=results,
        verdicts=verdicts,
        cautions=cautions,
        images=images,
        failed=list(distinct_failures(results.runs).itertuples()),
        paragraph=paragraph,
        citations=citations,
        rankings=_rankings(results),
    )
    with replacing(root / "report.html") as partial:
        partial.write_text(page, encoding="utf-8")


def _embedded(path: Path, most_bytes: float) -> tuple[str, int]:
    """Return the image as base64 WebP, shrunk to its share of the page, and its width there."""
    image = Image.open(path).convert("RGB")
    width = round(image.width * PAGE_PIXELS_PER_DOT)
    image.thumbnail((WIDEST_IMAGE, LONGEST_IMAGE))
    while True:
        image.save(encoded := BytesIO(), "webp", quality=QUALITY, method=2)
        if encoded.tell() <= most_bytes or image.width < 200:
            return b64encode(encoded.getvalue()).decode(), width
        image = image.resize((image.width * 4 // 5, image.height * 4 // 5))


def _rankings(results: Results) -> dict[str, Any]:
    """Return what the page's script needs: it only weighs batch against bio, and sorts."""
    rescalings = available_rescalings(has_controls=(results.scores["role"] == "control").any())
    views = {(p, r): results.but(panel=p, rescale=r) for p in results.panels for r in rescalings}
    colours = {method: look["color"] for method, look in method_styles(results).items()}

    def table(view: Results, dataset: str) -> dict[str, Any]:
        ranking, matrix = view.ranking(dataset), view.score_matrix(dataset)
        shown = matrix.metrics.isin(view.scheme.panel.metrics) & np.isfinite(matrix.values).any(
            axis=0
        )
        rows = ranking.drop(columns=["dataset", "panel", "overall", "rank", "seeds"]).assign(
            colour=ranking["method"].map(colours),
            raw=[_numbers(row) for row in matrix.values[ranking.index][:, shown].round(4)],
            scaled=[_numbers(row) for row in matrix.scaled[ranking.index][:, shown].round(2)],
        )
        return {
            "metrics": [METRICS[name].title for name in matrix.metrics[shown]],
            "columns": list(rows),
            "rows": rows.astype(object).where(rows.notna(), None).to_numpy().tolist(),
        }

    return {
        "weight": results.scheme.batch_weight,
        "datasets": [
            {f"{p} {r}": table(view, dataset) for (p, r), view in views.items()}
            for dataset in results.datasets
        ],
        "rescalings": rescalings,
    }


def _numbers(values: np.ndarray) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]
