"""Opens each kind of report in headless Chromium."""

import os
import shutil

import numpy as np
import pandas as pd
import plumbfit
import pytest
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.filterwarnings("ignore::plumbfit.FitWarning")

EVIL = "<script>document.title='run'</script><img src=x>"


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("Chromium is not on the PATH, and CHROMIUM does not name it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def generated(rows=400, columns=0):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        random.normal(size=(rows, 2 + columns)), columns=["a", "b", *(f"x{j}" for j in range(columns))]
    )
    frame["g"] = random.choice(["p", "q", "r"], rows)
    return frame.assign(y=np.sin(frame.a) + frame.b + random.normal(size=rows), k=random.integers(60, size=rows))


def opened(browser, path, width=1200):
    """The page, once it is known to have loaded nothing else, raised nothing, and to fit its window."""
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    for kind in ("request", "console", "pageerror"):
        page.on(kind, lambda event: events.append(getattr(event, "url", event)))
    page.goto(path.as_uri())
    assert events == [path.as_uri()] and page.locator("script, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


def drawn(page):
    """The titles of the plots that take up room and have marks in a colour of data."""
    return page.evaluate(
        """[...document.querySelectorAll('svg')]
            .filter(svg => svg.getBoundingClientRect().height > 100)
            .filter(svg => svg.querySelector('[fill="#0072B2"], [stroke="#0072B2"]'))
            .map(svg => svg.getAttribute('aria-label'))"""
    )


@pytest.mark.parametrize(
    ("formula", "options", "titles"),
    [
        ("y ~ poly(a, 5)", {}, ["The data and the fit", "Residuals", "Normal Q-Q", "Leverage"]),
        ("y ~ a * g + b", {"se": "hc1"}, ["Effect of a", "Effect of g", "Coefficients on one scale"]),
        ("y ~ .", {"method": "ridge"}, ["Error against complexity", "Coefficient path", "Eigenvalues of XᵀX"]),
        ("y ~ a + b", {"method": "bayes"}, ["Prior and posterior of b"]),
        ("y ~ b", {"solver": "gd"}, ["The loss after each epoch", "The path of the descent"]),
        ("y ~ b", {"solver": "sgd", "test": 0.2}, ["The path of the descent"]),
        ("I(y > 0) ~ a + b", {"method": "logistic"}, ["Decision boundary", "Calibration"]),
        ("g ~ a + b", {"method": "perceptron", "epochs": 5}, ["Decision boundary"]),
        ("y ~ a", {"by": "g"}, ["The data and the fit", "a by g"]),
        ("y ~ a", {"by": "k"}, ["a by k", "Residuals"]),
    ],
)
@pytest.mark.parametrize("width", [1200, 360])
def test_its_plots_are_drawn(browser, tmp_path, formula, options, titles, width):
    plumbfit.fit(formula, generated(), report=tmp_path / "fit.html", **options)
    assert set(titles) <= set(drawn(opened(browser, tmp_path / "fit.html", width)))


def test_a_search_has_its_page_later_too(browser, tmp_path):
    plumbfit.tune("y ~ poly(a, M)", generated(), vary="M=0..5").report(tmp_path / "fit.html", generated())
    assert drawn(opened(browser, tmp_path / "fit.html"))[0] == "Error against complexity"


def test_names_and_levels_stay_text(browser, tmp_path):
    frame = generated().rename(columns={"a": "<script>", "y": EVIL}).replace({"p": EVIL, "q": '"><b id="x'})
    frame.loc[0, "<script>"] = np.nan
    plumbfit.fit(f"`{EVIL}` ~ `<script>` * g", frame, report=tmp_path / "fit.html")
    page = opened(browser, tmp_path / "fit.html")
    assert "Effect of <script>" in drawn(page) and EVIL in page.title() and page.locator("#x").count() == 0
    assert page.locator("svg text", has_text="<script>").count() > 0


def test_many_rows_make_a_small_page_that_names_the_outlier():
    frame = generated(200_000, 30)
    frame.loc[123_456, "y"] = 500.0
    page = plumbfit.fit("y ~ . + factor(k) - k", frame).report(data=frame).html
    assert len(page.encode()) < 2e6 and "row 123457" in page


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ g", "y ~ I(2 * y)", "y ~ I(0 * a)", "I(0 * y) ~ a", "y ~ 0 + a"])
@pytest.mark.parametrize("rows", [1, 2, 50])
@pytest.mark.parametrize("options", [{}, {"method": "bayes"}, {"method": "lasso", "penalty": 9}, {"solver": "gd"}])
def test_degenerate_fits_have_a_page_and_plots(formula, rows, options, capsys):
    fit = plumbfit.fit(formula, generated(rows), **options)
    fit.plot(generated(rows))
    assert "NaN" not in fit.report(data=generated(rows)).html + capsys.readouterr().out
