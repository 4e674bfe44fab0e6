"""The HTML report in Chromium, with no network."""

import pytest

import evalframe as ef
from tests.reporting.frames import ODD_NAMES, SHAPES, binary, shaped

DRAWN = "async charts => { await Promise.all(charts.map(chart => chart.drawn)); }"
MARKS = "charts => charts.map(chart => chart.querySelectorAll('.role-mark path').length)"


@pytest.fixture
def show(browser, tmp_path):
    """Opens HTML. Any console message, error or request for another file fails the test."""
    page, path, noise = browser.new_page(offline=True), tmp_path / "report.html", []
    for event in ("console", "pageerror", "request"):
        page.on(event, lambda happening: noise.append(getattr(happening, "url", str(happening))))

    def opened(html):
        path.write_text(html, "utf-8")
        page.goto(path.as_uri())
        page.frames[-1].eval_on_selector_all(".chart", DRAWN)
        return page

    yield opened
    page.close()
    assert noise == [path.as_uri()]


# These draw the same charts as others do.
ALIKE = {"bare", "repeats", "weights", "units", "float32", "target", "leave-one-out", "odd names"}


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape not in ALIKE])
def test_every_chart_draws_and_the_page_fits_a_phone(show, shape):
    html = shaped(shape).to_html()
    assert len(html.encode()) < 2_500_000
    page = show(html)
    marks = page.eval_on_selector_all(".chart", MARKS)
    assert len(marks) == page.locator("figure").count()
    assert min(marks) > 0
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_slider_shows_the_counts_and_metrics_of_its_threshold(show):
    preds = binary(folds=3)
    page = show(ef.report(preds, metrics="mcc", threshold={"good": 0.314, "weak": 0.6}).to_html())

    def shown_threshold(model):
        at = float(page.inner_text(".slider output"))
        row = ef.thresholds(preds.filter(model=model), "mcc", at=at, pooled=True).row(0, named=True)
        for cell in ("tp", "fp", "fn", "tn"):
            assert int(page.inner_text(f"[data-cell={cell}]")) == row[cell]
        assert page.inner_text("[data-metric=MCC]") == f"{row['mcc']:.3f}"
        return at

    assert shown_threshold("good") == 0.314
    for _ in range(10):
        page.press(".slider input", "ArrowRight")
    assert shown_threshold("good") == 0.41
    page.select_option(".slider select", "weak")
    assert shown_threshold("weak") == 0.6


def test_a_click_on_the_legend_highlights_a_model(show):
    chart = show(shaped("binary").to_html()).locator("#curves .chart").first

    def opacities():
        lines = chart.locator(".mark-line path")
        return lines.evaluate_all("lines => lines.map(line => +getComputedStyle(line).opacity)")

    assert opacities() == [1, 1]
    chart.locator(".role-legend-label", has_text="weak").click(force=True)
    assert sorted(opacities()) == [pytest.approx(0.1), 1]


def test_long_tables_open_on_request(show):
    page = show(shaped("500 slices").to_html())
    rows = page.locator("#groups tbody tr:visible")
    assert rows.count() == 15
    page.click("#groups .show-all")
    assert rows.count() == 500


def test_names_stay_text(show):
    page = show(shaped("odd names").to_html())
    assert page.title() == page.inner_text("h1") == ODD_NAMES[0]
    assert page.locator(".slider option").all_text_contents() == ODD_NAMES
    assert page.locator("#curves .role-legend-label").all_text_contents() == ODD_NAMES * 2
    assert page.locator("b:not(.slider b)").count() == 0


def test_a_notebook_gets_none_of_the_styles_or_scripts(show):
    page = show(
        f"<!doctype html><meta charset=utf-8><h1>Notes</h1>{shaped('odd names')._repr_html_()}"
    )
    inside = page.frames[-1]
    assert min(inside.eval_on_selector_all(".chart", MARKS)) > 0
    inside.click("nav a:last-child")
    assert inside.evaluate("scrollY") > 0
    assert page.evaluate("[typeof vegaEmbed, document.styleSheets.length]") == ["undefined", 0]
    assert page.locator("body > *").count() == 2
