import shutil

import pytest
from playwright.sync_api import sync_playwright

SCRIPT = "<script>alert(1)</script>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# The texts of a plot that stick out of it, or that lie on top of another.
MISPLACED = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].map(t => [t.textContent, t.getBoundingClientRect()]);
    const outside = a => a.left < frame.left - 2 || a.right > frame.right + 2 || a.top < frame.top - 2;
    const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right
        && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
    return texts.filter(([, a]) => outside(a) || texts.some(([, b]) => overlap(a, b))).map(([text]) => text);
})"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 375, "height": 800}) as page:
        yield page


@pytest.fixture(scope="module")
def crowded(evaluate, labelled):
    """20 classes and 20 models, with long names."""
    labels = [f"{at} 번째로 이름이 아주 긴 고객 유형 WITH_A_LONG_TAIL" for at in range(20)]
    models = {
        f"decision_tree_on_the_whole_warehouse_export_with_depth_{depth}": {
            "use": "tree",
            "params": {"max_depth": depth},
        }
        for depth in range(1, 20)
    }
    return evaluate(labelled(labels, rows=300), models, {"split.folds": 2, "bootstrap.rounds": 3})


def test_the_page_fetches_nothing_and_shows_names_as_text(page, hostile):
    address, requests, complaints = (hostile.run_dir / "report.html").as_uri(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))  # a blocked request shows here
    page.goto(address, wait_until="networkidle")
    assert (requests, complaints) == ([address], [])
    assert page.locator("script, img, li b").count() == 0
    names = {SCRIPT, "a|b", "$x^2$"}
    assert names <= set(page.locator("table.report th").all_inner_texts())
    drawn = page.locator("#ranking svg").first.locator("text").all_text_contents()
    assert all(name in "".join(drawn) for name in names)
    assert "정상 고객" in page.locator("table.matrix").first.inner_text()
    assert "<img src=x>" in page.locator("#choices").text_content()
    assert "no <b>luck</b>" in page.locator("#choices").inner_text()


@pytest.mark.parametrize("name", ["binary", "hostile", "regression", "crowded", "batch"])
def test_the_page_is_small_and_fits_a_phone(page, request, name):
    file = request.getfixturevalue(name).run_dir / "report.html"
    page.goto(file.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert file.stat().st_size < 1_000_000
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.locator("svg text").count() > 0
    assert page.evaluate(MISPLACED) == []
    assert not {"nan", "NaN", "None", "null", "inf"} & set(page.inner_text("body").split())


def test_a_batch_links_to_each_tables_report_and_names_the_failed_one(page, batch):
    page.goto((batch.run_dir / "report.html").as_uri())
    assert "lost failed" in page.inner_text(".alert")
    assert page.locator("#tables a").all_inner_texts() == ["first", "a b#c?", "third"]
    page.get_by_role("link", name="a b#c?").click()
    assert page.inner_text("h1") == "a b#c?"


def test_the_notebook_summary_leaves_the_rest_of_the_notebook_alone(page, hostile):
    notebook = (
        "<h1>x</h1><p class='small verdict'>x</p><table><tr><th>x</th><td class='n'>x</td></tr></table>"
    )
    styles = """() => [...document.querySelectorAll("body, #theirs *")].map(getComputedStyle)
        .map(s => [s.font, s.color, s.padding, s.margin, s.border, s.textAlign])"""
    page.set_content(f"<div id='theirs'>{notebook}</div>")
    before = page.evaluate(styles)
    page.set_content(f"<div id='theirs'>{notebook}</div>{hostile._repr_html_()}")
    assert page.evaluate(styles) == before
    assert page.inner_text(".foldwise .verdict") == hostile.verdict
