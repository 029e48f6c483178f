import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from serving.clients import send_roll

from pickglass.runtime.images import encode_image

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, client):
    """It must raise no error, and ask nothing of any other address."""
    page, faults = browser.new_page(base_url=str(client.base_url), viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda sent: str(client.base_url) in sent.url or faults.append(sent.url))
    yield page
    page.close()
    assert not faults


def test_the_operator_follows_a_roll_and_reviews_it_by_keys(page, client, frames):
    send_roll(client, "live", frames[:2])
    page.goto("/")
    expect(page.locator("article")).to_have_count(1)
    send_roll(client, "live", frames)
    expect(page.locator("svg [data-defect]")).to_have_count(2)
    expect(page.locator("#points")).to_have_text("3")

    # The newer defect has not taken the selection from under the operator's finger.
    page.keyboard.press("1")
    expect(page.locator("article.confirmed")).to_contain_text("found as spot")
    expect(page.locator("article.selected")).to_contain_text("warp line")
    page.keyboard.press("x")
    expect(page.locator("#points")).to_have_text("2")

    page.keyboard.press("m")
    expect(page.locator("#frame img")).to_be_visible()
    picture = page.locator("#frame img").bounding_box()
    page.mouse.move(picture["x"] + 200, picture["y"] + 100)
    page.mouse.down()
    page.mouse.move(picture["x"] + 240, picture["y"] + 120)
    page.mouse.up()
    page.get_by_role("button", name="Add").click()
    expect(page.locator("#points")).to_have_text("3")
    hole, line, added = client.get("/rolls/live").json()["defects"]
    assert (hole["class"], line["status"], added["found_as"]) == ("hole", "rejected", None)
    assert (added["along_m"], added["length_mm"], added["width_mm"]) == pytest.approx((0.473, 5, 10), rel=0.06)
    assert client.get(f"/rolls/live/crops/{added['crop']}").is_success


def test_a_past_roll_is_revised_under_a_name_and_printed(page, client, frames):
    send_roll(client, "past", frames)
    client.post("/rolls/past/close")
    page.goto("/#rolls")
    page.get_by_role("link", name="past", exact=True).click()
    expect(page.locator("article.selected")).to_be_visible()
    page.keyboard.press("c")
    expect(page.locator("#message")).to_contain_text("Type your name")
    page.get_by_label("Operator").fill("<b>night shift</b>")
    page.keyboard.press("Enter")
    page.keyboard.press("c")
    expect(page.locator("#roll")).to_contain_text("revision 1")
    page.goto("/rolls/past/report.html")
    expect(page.locator("body")).to_contain_text("<b>night shift</b>")
    assert [image.evaluate("image => image.naturalWidth") > 0 for image in page.locator("img").all()] == [True, True]


def test_one_image_can_be_tried(page, frames):
    page.goto("/#try")
    for content, place, words in ((b"text", "#message", "a.png is not"), (encode_image(frames[1]), "#tried", "fail")):
        page.locator("#image").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": content})
        expect(page.locator(place)).to_contain_text(words)
    expect(page.locator("#overlay")).to_be_visible()
