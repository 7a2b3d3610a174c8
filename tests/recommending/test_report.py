import os
import shutil

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import random_array

import alsobought
from alsobought.table import rows as table_rows
from tests.recommending.shops import log_of

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Write a report and open it. It may raise no error, and ask for no other file."""
    page, faults, path = browser.new_page(), [], tmp_path / "report.html"
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def opened(table, **options):
        alsobought.report(table, path, **options)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert faults == []


def neighbours(page):
    return page.locator("#neighbours .words").all_inner_texts()


def test_a_merchandiser_searches_by_name_and_walks_the_lists(opened):
    table = alsobought.build(alsobought.demo_shop(2000), k=5)
    page = opened(table)

    def arrives_at(item):
        page.locator("#shown", has_text=item).wait_for()
        assert neighbours(page) == [f"{row.neighbour_label} {row.neighbour}" for row in table.similar(item)]

    page.fill("#search", "GRINDER burr")
    assert page.locator("#matches li").all_inner_texts() == ["Burr grinder COF-02"]
    page.press("#search", "Enter")
    arrives_at("COF-02")
    second = table.similar("COF-02")[1]
    cells = page.locator("#neighbours tr").nth(2).locator("td").all_inner_texts()
    assert cells[3:] == [f"{second.score:.4f}", str(second.support)]
    page.locator("#neighbours a").nth(1).click()
    arrives_at(second.neighbour)
    page.go_back()
    arrives_at("COF-02")
    assert page.locator("#evaluation").is_hidden()


def test_ids_and_labels_stay_text(opened):
    labels = [
        "=1+1",
        "<b>x</b>",
        "[red]x",
        "</script><script>document.title = 'x'</script>",
        "<!--<script>",
        "{{facts}}",
    ]
    items = [2**63 - 1 - nth for nth in range(len(labels))]
    log = pa.table({"user": [1] * len(items), "item": items, "label": labels})
    page = opened(alsobought.build(log, min_support=1))
    assert set(page.locator("#matches li").all_inner_texts()) == set(map("{} {}".format, labels, items))
    assert len(neighbours(page)) == len(labels) - 1
    assert (page.title(), page.locator("b").count()) == ("Related items", 0)


def test_a_large_table_shows_a_stated_part_and_figures_of_the_whole(opened, monkeypatch):
    monkeypatch.setattr(table_rows, "ROWS_PER_GROUP", 500)
    table = alsobought.build(random_array((400, 300), density=0.02, random_state=0) > 0, k=15)
    rows, page = table.to_pandas(), opened(table, items=25)
    lists = rows.groupby("item")["support"].sum().sort_values(ascending=False, kind="stable")
    assert page.locator("#matches li").all_inner_texts() == list(map(str, lists.index[:25]))
    assert f"the 25 best-supported of the {len(lists)} lists" in page.inner_text("#part")
    figures = page.locator("#coverage strong").all_inner_texts()
    assert figures[:3] == [f"{count:,}" for count in (len(lists), rows["neighbour"].nunique(), len(rows))]
    by_support = page.locator("#spreads .card").nth(2).locator("td:last-child").all_inner_texts()
    assert by_support == [f"{count:,}" for count in np.bincount(np.log2(rows["support"]).astype(int))]


def test_the_evaluation_is_charted_to_scale(opened, log):
    evaluation = alsobought.evaluate(log)
    chart = opened(alsobought.build(log), evaluation=evaluation).locator("#comparisons .card").nth(1)
    restock = evaluation.comparisons["restock"]
    widths = np.array([bar.bounding_box()["width"] for bar in chart.locator(".bar").all()])
    precisions = np.array([each.precision.value for each in restock.methods.values()])
    assert widths / widths[0] == pytest.approx(precisions / precisions[0], abs=0.01)
    assert restock.verdict in chart.inner_text()
    bar, track = (chart.locator(part).first.bounding_box() for part in (".bar", ".track div"))
    assert bar["x"] == track["x"]


def test_an_empty_table_says_so(opened):
    assert (
        opened(alsobought.build(log_of({"1": "A", "2": "B"}))).inner_text("#shown") == "The table is empty."
    )


def test_a_table_of_vectors_claims_no_support(opened):
    page = opened(alsobought.build(vectors=np.random.default_rng(0).random((9, 4))), items=3)
    assert page.locator("#matches li").all_inner_texts() == ["0", "1", "2"]
    assert "support" not in page.inner_text("#part").lower()
