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
# In pixels.
WIDEST_IMAGE = 1800
LONGEST_IMAGE = 8000
NARROWEST_TO_SHRINK = 200
WEBP_QUALITY = 80
# A PNG has 170 dots to the inch, and a page 96.
PAGE_PIXELS_PER_DOT = 0.62


def write_page(
    results: Results, verdicts: list[Verdict], figures: list[Drawing], root: Path
) -> None:
    """Write `report.html` into the results folder `root`, whose figures must already be drawn."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("template")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    share = BYTES_FOR_IMAGES / len(figures)
    images = [
        (drawing, *_embedded(root / "figures" / f"{drawing.stem}.png", share))
        for drawing in figures
    ]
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
        encoded = BytesIO()
        image.save(encoded, "webp", quality=WEBP_QUALITY, method=2)
        if encoded.tell() <= most_bytes or image.width < NARROWEST_TO_SHRINK:
            return b64encode(encoded.getvalue()).decode(), width
        image = image.resize((image.width * 4 // 5, image.height * 4 // 5))


def _rankings(results: Results) -> dict[str, Any]:
    """Return each dataset's ranking under every panel and rescaling, for the page's script.

    The script then only has to weigh batch against bio, and sort.
    """
    rescalings = available_rescalings(has_controls=(results.scores["role"] == "control").any())
    views = {
        f"{panel} {rescale}": results.but(panel=panel, rescale=rescale)
        for panel in results.panels
        for rescale in rescalings
    }
    colours = {method: style["color"] for method, style in method_styles(results).items()}
    return {
        "weight": results.scheme.batch_weight,
        "datasets": [
            {name: _ranking_table(view, dataset, colours) for name, view in views.items()}
            for dataset in results.datasets
        ],
        "rescalings": rescalings,
    }


def _ranking_table(results: Results, dataset: str, colours: dict[str, str]) -> dict[str, Any]:
    """Return one ranking as lists for JSON, with each row's raw and rescaled scores."""
    ranking = results.ranking(dataset)
    matrix = results.score_matrix(dataset)
    in_panel = matrix.metrics.isin(results.scheme.panel.metrics)
    shown = in_panel & np.isfinite(matrix.values).any(axis=0)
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


def _numbers(values: np.ndarray) -> list[float | None]:
    """Return the values as a list for JSON, which has no NaN."""
    return [None if np.isnan(value) else value for value in values.tolist()]
