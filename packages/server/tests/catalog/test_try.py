"""The "Try it" tab, in Chromium."""

import json

from playwright.sync_api import expect

BIG = 2**63 + 1


def visit(page, skill):
    page.goto(f"/#/skills/{skill}/try")
    return page.get_by_role("region", name="Result")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def box(page, name):
    return page.get_by_label(name, exact=True)


def given(page):
    with page.expect_response("**/v1/skills/check_design*") as reply:
        press(page, "Run")
    expect(page.get_by_text("Succeeded")).to_be_visible()
    assert json.loads(page.locator(".try-result dd").first.text_content()) == reply.value.request.post_data_json
    return reply.value.request.post_data_json


def test_the_form_sends_what_was_given_and_no_more(page):
    result = visit(page, "check_design")
    expect(box(page, "serial")).to_be_visible()
    assert given(page) == {}
    press(page, "A long serial")
    assert given(page) == {"serial": BIG, "body": "a\r\nb"}
    expect(result.locator("dd").last).to_have_text(str(BIG))

    press(page, "Clear")
    box(page, "Send null for serial").check()
    box(page, "limit").select_option(label="Text")
    box(page, "limit as Text").fill("12")
    press(page, "Add entry to sizes")
    page.keyboard.type("__proto__")
    box(page, "sizes value 1").fill(f" {BIG} ")
    press(page, "Add part")
    page.keyboard.type("arm")
    press(page, "Add item to parts")
    page.keyboard.type("hand")
    box(page, "password").fill("hunter2")
    box(page, "urgent").select_option(label="false")
    wanted = {"serial": None, "limit": "12", "sizes": {"__proto__": BIG}, "password": "hunter2", "urgent": False}
    wanted["part"] = {"name": "arm", "parts": [{"name": "hand"}]}
    assert given(page) == wanted
    unnamed = "all => all.filter(each => !each.labels.length && !each.ariaLabel).length"
    assert page.locator(".try :is(input, select, textarea)").evaluate_all(unnamed) == 0

    press(page, "JSON")
    assert "hunter2" not in box(page, "Arguments as JSON").input_value()
    assert given(page) == wanted
    press(page, "Form")
    assert given(page) == wanted


def test_bad_json_is_kept_and_what_the_form_cannot_hold_is_not_lost(page):
    visit(page, "check_design")
    box(page, "serial").fill("1,5")
    press(page, "Run")
    expect(box(page, "serial")).to_have_accessible_description(
        "Any size. Default: 7 Enter a whole number, such as 1200."
    )
    press(page, "Clear")
    press(page, "JSON")
    box(page, "Arguments as JSON").fill('{"urgent": ')
    press(page, "Form")
    expect(page.get_by_text("This is not JSON")).to_be_visible()
    box(page, "Arguments as JSON").fill('{"urgent": [1], "sizes": {"a.b": 1.5}, "bdy": 1}')
    press(page, "Form")
    press(page, "Run")
    for name in ("urgent", "sizes value 1", "arguments value 1"):
        expect(box(page, name)).to_have_attribute("aria-invalid", "true")


def test_the_servers_errors_sit_beside_their_fields_and_a_dry_run_previews(page):
    result = visit(page, "place_order")
    press(page, "Dry run")
    expect(box(page, "street")).to_be_focused()
    expect(box(page, "street")).to_have_accessible_description("This is required.")
    press(page, "Two mugs")
    press(page, "Dry run")
    expect(result).to_contain_text("Would ship to Utrecht.")
    box(page, "city").fill("U")
    box(page, "quantity").fill("100")
    box(page, "payment").select_option(label="card")
    box(page, "last_digits").fill("1")
    press(page, "Dry run")
    for name, words in {"city": "at least 2", "quantity": "equal to 99", "last_digits": "at least 4"}.items():
        expect(page.locator(f"#{box(page, name).get_attribute('id')}-error")).to_contain_text(words)
    expect(page.locator("[aria-invalid]")).to_have_count(3)


def test_a_write_is_confirmed_and_never_happens_twice(page):
    losses = iter(range(2))

    # The route stays on: one that Playwright is taking off can stall the page's next request.
    def lose_reply(route):
        if next(losses, None) is None:
            return route.continue_()
        route.fetch()
        return route.abort()

    result = visit(page, "book_room")
    box(page, "room").fill("attic")
    box(page, "pin").fill("4711")
    box(page, "room").press("Enter")
    shown = json.loads(page.get_by_role("dialog").locator("pre").text_content())
    assert shown == {"room": "attic", "pin": "•••••• (secret 1)"}
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    press(page, "Review and run")
    page.get_by_role("button", name="Confirm and run").dblclick()
    expect(result.locator("dd")).to_have_text("1")

    page.route("**/v1/skills/book_room*", lose_reply)
    press(page, "Review and run")
    expect(page.get_by_role("dialog")).to_contain_text("a second time")
    press(page, "Confirm and run")
    with page.expect_event("requestfailed"):
        expect(result).to_contain_text("It may have run")
        press(page, "Retry safely")
    page.reload()
    box(page, "room").fill("attic")
    box(page, "pin").fill("4711")
    press(page, "Review and run")
    press(page, "Confirm and run")
    expect(result).to_contain_text("It did not run again")
    expect(result.locator("dd")).to_have_text("2")


def test_a_write_that_is_not_waited_for_still_gives_its_outcome(page):
    held = []
    result = visit(page, "book_room")
    box(page, "room").fill("cellar")
    page.route("**/v1/skills/book_room*", lambda route: route.continue_() if held else held.append(route))
    press(page, "Review and run")
    press(page, "Confirm and run")
    press(page, "Stop waiting")
    expect(result).to_contain_text("A write cannot be cancelled")
    with page.expect_request("**/v1/skills/book_room*") as repeat:
        press(page, "Get the outcome")
    assert repeat.value.headers["idempotency-key"] == held[0].request.headers["idempotency-key"]
    expect(result.locator("dd")).to_have_text("1")


def test_approval_of_a_skill_and_a_flow_that_waits(page, site):
    def run(skill):
        result = visit(page, skill)
        expect(page.get_by_role("heading", level=1)).to_contain_text(skill)
        box(page, "order_id").fill("A-77")
        press(page, "Review and run")
        press(page, "Confirm and run")
        return result

    result = run("refund_order")
    expect(result.locator("pre")).to_contain_text("A-77")
    press(page, "Approve and run")
    expect(result).to_contain_text("Refunded A-77.")

    link = run("refund_and_notify").get_by_role("link", name="Open the run").get_attribute("href")
    path = f"/v1{link.removeprefix('#')}"
    assert site.client.get(path).json()["status"] == "waiting"
    site.client.post(path.replace("?", "/approve?"), json={}).raise_for_status()
    press(page, "Check again")
    expect(result).to_contain_text("Refunded A-77.")


def test_a_stream_shows_progress_and_can_be_cancelled(page):
    result = visit(page, "count_stock")
    box(page, "pause").fill("0")
    press(page, "Run")
    expect(result.get_by_role("cell")).to_have_count(3)
    box(page, "shelves").fill("100")
    box(page, "pause").fill("5")
    press(page, "Run")
    expect(result).to_contain_text("of 100 · Shelf")
    expect(result.get_by_role("listitem").first).to_contain_text("Shelf 1 holds 7 items.")
    press(page, "Cancel")
    expect(result).to_contain_text("The call was cancelled.")
    expect(result).to_contain_text("Shelf 1 holds 7 items.")


def test_files_go_up_and_come_down(page):
    result = visit(page, "count_words")
    box(page, "file").set_input_files({"name": "x" * 300, "mimeType": "text/plain", "buffer": b""})
    press(page, "Run")
    expect(page.locator(".try-error")).to_contain_text("was not uploaded: name the file in at most 255")
    box(page, "file").set_input_files({"name": "a&b é.txt", "mimeType": "text/plain", "buffer": b"one two three"})
    press(page, "Run")
    expect(result).to_contain_text("a&b é.txt has 3 words.")
    files = {
        "export_orders": ("orders.csv", b"order,total\nA-1001,42.5\n"),
        "scan_plan": ("plan.bin", bytes(range(256)) * 5000),
    }
    for skill, (name, content) in files.items():
        visit(page, skill)
        expect(page.get_by_role("heading", level=1)).to_contain_text(skill)
        press(page, "Run")
        with page.expect_download() as download:
            press(page, f"Download {name}")
        assert (download.value.suggested_filename, download.value.path().read_bytes()) == (name, content)


def test_markup_stays_text(page):
    result = visit(page, "echo_markup")
    press(page, "Run")
    expect(result.locator("dd")).to_contain_text("<img src=x")
    box(page, "text").fill("fail")
    press(page, "Run")
    expect(result.get_by_role("alert")).to_contain_text("<img src=x")
    assert page.evaluate("window.hacked") is None


def test_a_viewer_is_told_that_they_may_not_call(open_page):
    visit(page := open_page("auditor"), "find_order")
    expect(page.get_by_text("You may see this skill, but not call it")).to_be_visible()
    expect(page.get_by_role("form", name="Arguments")).to_have_count(0)
