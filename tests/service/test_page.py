"""The web page, in headless Chromium."""

import shutil
from contextlib import contextmanager

import pytest

import wold_index as wi
from tests.service.serving import ODD_IDS, TOKEN, encoded, serving
from tests.support import gammas, textures

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

NAMES = list(textures())
QUERY = encoded(textures()[NAMES[2]])
FILE = {"name": "query.png", "mimeType": "image/png", "buffer": QUERY}
ITEM = f"{NAMES[0]}.png#0,0"
SEND_FILE = """([kind, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], "sent.png"));
    const event = kind === "drop"
        ? new DragEvent(kind, {dataTransfer: data, bubbles: true})
        : new ClipboardEvent(kind, {clipboardData: data, bubbles: true});
    document.body.dispatchEvent(event);
}"""


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    if (program := next(filter(None, map(shutil.which, names)), None)) is None:
        pytest.skip("install Chromium to test the web page")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    @contextmanager
    def visit(client, state="k=24", width=1280):
        """The page, which must raise nothing, break no policy and ask no other server."""
        page, faults = browser.new_page(viewport={"width": width, "height": 800}), []
        own = str(client.base_url)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda m: "Failed to load" in m.text or faults.append(m.text))
        page.on("request", lambda r: r.url.startswith((own, "blob:")) or faults.append(r.url))
        try:
            page.goto(f"{own}/#{state}")
            yield page
        finally:
            page.close()
        assert faults == []

    return visit


def shows(page, ids):
    expect(page.locator(".card .id")).to_have_text(list(ids))


def test_browse_then_search_from_a_hit_then_go_back(visit, client, index):
    stored = index.scan()["id"].to_pylist()
    with visit(client) as page:
        shows(page, stored[:24])
        expect(page.locator(".card img").first).to_have_js_property("naturalWidth", 128)
        page.get_by_label("Next page").click()
        shows(page, stored[24:48])
        page.locator(".pick").first.click()
        shows(page, hits := index.search_by_id(stored[24], 24).ids)
        page.locator(".pick").nth(2).click()
        shows(page, index.search_by_id(hits[2], 24).ids)
        page.go_back()
        page.reload()
        shows(page, hits)


@pytest.mark.parametrize("way", ["drop", "paste"])
def test_an_image_is_dropped_or_pasted(visit, client, index, way):
    with visit(client) as page:
        page.evaluate(SEND_FILE, [way, list(QUERY)])
        shows(page, index.search(QUERY, 24).ids)


def test_a_box_is_dragged_or_typed(visit, client, index):
    with visit(client) as page:
        page.set_input_files("#file", FILE)
        frame = page.locator(".markable").bounding_box()
        corners = [[frame[n] + at * frame["width"] / 256 for n in "xy"] for at in (192, 32)]
        page.mouse.move(*corners[0])
        page.mouse.down()
        page.mouse.move(*corners[1])
        page.mouse.up()
        shows(page, index.search(QUERY, 24, box=(32, 32, 160, 160)).ids)
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Shift+ArrowUp")
        expect(page.locator("#query-hint")).to_contain_text("160 × 152 pixels at 40, 32")
        shows(page, index.search(QUERY, 24, box=(40, 32, 160, 152)).ids)
        page.keyboard.press("Escape")
        shows(page, index.search(QUERY, 24).ids)


def test_ranking_rotation_and_where_reach_the_search(visit, client, index):
    with visit(client, f"k=24&id={ITEM}") as page:
        page.get_by_label("Ranking").select_option("mrsar")
        page.get_by_label("Any rotation").check()
        options = {"ranking": "mrsar", "rotation_invariant": True}
        shows(page, index.search_by_id(ITEM, 24, **options).ids)
        expect(page.get_by_label("Match colour too")).to_be_disabled()
        page.get_by_label("Column").select_option("price")
        page.get_by_label("Operator").select_option("gt")
        page.get_by_label("Value").fill("8")
        page.keyboard.press("Enter")
        shows(page, index.search_by_id(ITEM, 24, where={"price": {"gt": 8}}, **options).ids)
        page.get_by_label("Remove price > 8").click()
        shows(page, index.search_by_id(ITEM, 24, **options).ids)


def test_by_keyboard_to_why_a_hit_matches_and_where_it_lies(visit, client, index):
    with visit(client) as page:
        expect(page.locator(".card")).to_have_count(24)
        for key in ("Tab", "Enter", "ArrowRight", "Enter"):
            page.keyboard.press(key)
        hits = index.search_by_id(index.scan()["id"][1].as_py(), 24)
        shows(page, hits.ids)
        for key in ("ArrowRight", "i", "ArrowRight"):
            page.keyboard.press(key)
        hit = hits[2]
        expect(page.locator("#details-title")).to_have_text(hit.id)
        expect(page.locator("img.spectrum")).to_have_count(2)
        expect(page.locator(".side .measure .number")).to_have_count(2)
        expect(page.locator(".distances")).to_contain_text(f"{hit.components['calibrated']:.3f}")
        expect(page.locator("#facts")).to_contain_text(hit.metadata["kind"])
        outline, frame = (page.locator(f"#place {s}").bounding_box() for s in (".own", ".frame"))
        corner = [(outline[n] - frame[n]) / frame["width"] * 256 for n in "xy"]
        assert corner == pytest.approx(hit.box[:2], abs=1)
        page.get_by_role("checkbox", name="Similarity map").check()
        expect(page.locator(".layer")).to_be_visible()
        expect(page.locator("#map-legend")).to_contain_text("most alike")
        page.keyboard.press("Escape")
        expect(page.locator(".pick").nth(2)).to_be_focused()


def test_loading_empty_and_error_states(visit, client):
    with visit(client) as page:
        expect(page.locator(".card")).to_have_count(24)
        held = []
        page.route("**/search/id", lambda route: held.append(route))
        with page.expect_request("**/search/id"):
            page.locator(".pick").first.click()
        expect(page.locator("#status")).to_have_text("Searching…")
        page.get_by_role("button", name="Back to the collection").click()
        page.route("**/search/id", lambda route: route.abort())
        page.locator(".pick").first.click()
        expect(page.locator("#notice")).to_contain_text("cannot be reached")
        page.unroute_all(behavior="ignoreErrors")
        page.get_by_role("button", name="Try again").click()
        expect(page.locator(".rank")).to_have_count(24)
        for where, place, message in [
            ('{"price": 99}', "#notice", "Nothing matches"),
            ('{"size": 1}', "#notice", "unknown column 'size'"),
            ("{price", "#where-problem", "not a JSON object"),
        ]:
            page.get_by_label("As JSON").fill(where)
            page.keyboard.press("Enter")
            expect(page.locator(place)).to_contain_text(message)
        page.get_by_label("Remove size = 1").click()
        page.set_input_files("#file", FILE | {"buffer": b"words"})
        expect(page.locator("#notice")).to_contain_text("not a PNG")


def test_an_empty_index_and_one_of_vectors(visit, empty):
    with serving(empty) as client, visit(client) as page:
        expect(page.locator("#notice")).to_contain_text("This index is empty")
        index = wi.Index.from_vectors(empty.path, gammas(9), overwrite=True)
        page.get_by_role("button", name="Look again").click()
        page.locator(".pick").first.click()
        shows(page, index.search_by_id("0").ids)
        page.locator(".more").first.click()
        expect(page.locator(".distances")).to_contain_text("Gabor")


def test_a_token_is_asked_for_and_odd_text_stays_text(visit, odd_client):
    with visit(odd_client, width=360) as page:
        for token, problem in [("not-the-right-token", ""), (TOKEN, "That token is wrong.")]:
            expect(page.locator("#token-problem")).to_have_text(problem)
            page.locator("#token-value").fill(token)
            page.keyboard.press("Enter")
        shows(page, ODD_IDS)
        expect(page.locator(".card img")).to_have_count(len(ODD_IDS))
        page.locator(".more").nth(2).click()
        expect(page.locator("#facts dt").first).to_have_text("<b>note</b>")
        expect(page.locator("#facts dd").first).to_have_text(ODD_IDS[2])
        expect(page.locator("#facts")).to_contain_text(str(2**60 + 2))
        for part in ("html", "#details"):
            assert page.locator(part).evaluate("part => part.scrollWidth <= part.clientWidth")
        page.get_by_role("button", name="Find more like it").click()
        expect(page.locator(".rank")).to_have_count(len(ODD_IDS) - 1)
        assert TOKEN not in page.url and page.locator("b, img[src=x]").count() == 0
