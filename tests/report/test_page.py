"""The report, in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from scibflow.pipeline.report.figures import draw_all
from scibflow.pipeline.report.page import write_page
from scibflow.results.verdict import Verdict

HOSTILE = "</script><img src=x onerror=alert(1)>"
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def results(made_up):
    quality = {"a": 0.6, "b": 0.61, HOSTILE: 0.62, "ss": 0.6, "floor": 0.2, "x": None, "y": None}
    inputs = [("hvg", "unscaled"), ("full", "scaled")]
    return made_up(quality, datasets=[HOSTILE], roles={"floor": "control"}, inputs=inputs)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def file(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    figures = draw_all(results, folder / "figures", 1)
    write_page(results, [Verdict(results, HOSTILE)], figures, folder)
    shutil.rmtree(folder / "figures")
    return folder / "report.html"


@pytest.fixture
def page(browser, file):
    page, trouble = browser.new_page(), []
    for event in "pageerror", "dialog":
        page.on(event, trouble.append)
    page.on(
        "request", lambda r: r.url.startswith(("data:", file.as_uri())) or trouble.append(r.url)
    )
    page.goto(file.as_uri())
    yield page
    page.close()
    assert trouble == []


def rows(page):
    return page.eval_on_selector_all(
        "tbody tr", "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
    )


@pytest.mark.parametrize(
    ("panel", "weight", "rescale"),
    [("scib", 0.4, "fixed"), ("cilisi", 0.87, "rivals"), ("robust", 0, "none")],
)
def test_the_controls_rank_as_the_library_does(page, results, panel, weight, rescale):
    page.select_option("[name=panel]", panel)
    page.select_option("[name=rescale]", rescale)
    page.fill("[name=weight]", str(weight))
    expected = results.but(panel=panel, batch_weight=weight, rescale=rescale).ranking(HOSTILE)
    shown = rows(page)
    assert [row[0] for row in shown] == [
        f"{rank:g}".replace("nan", "") for rank in expected["rank"]
    ]
    for row, run in zip(shown, expected[expected["rank"] < 9].itertuples(), strict=False):
        assert (row[1].removesuffix(" †"), row[3], row[2]) == (
            run.title,
            run.features,
            f"{run.overall:.2f}",
        )
        assert bool(row[6]) == (weight == 0.4)


def test_sorting_and_raw_values(page, results):
    page.click("th button:text-is('kBET')")
    raw = results.scores.query("metric == 'kbet'").groupby(["method", "features"])["value"].mean()
    assert page.get_attribute("tbody tr td.metric", "title") == f"kBET, raw: {raw.max():.4f}"
    page.click("th button:text-is('kBET')")
    assert rows(page)[0][1] == "floor"


def test_names_stay_text_and_every_image_is_inside(page):
    assert page.text_content("h2") == HOSTILE
    assert "<i>out of luck</i>" in page.text_content(".warnings")
    assert (
        page.eval_on_selector_all("img", "images => images.map(i => i.naturalWidth > 0)")
        == [True] * 10
    )


@pytest.mark.parametrize("width", [1280, 375])
def test_the_answer_is_on_the_first_screen_and_nothing_spills(page, width):
    page.set_viewport_size({"width": width, "height": 720})
    box = page.locator(".card.first").bounding_box()
    assert box["y"] + box["height"] < 720
    assert page.evaluate("document.documentElement.scrollWidth") == width
