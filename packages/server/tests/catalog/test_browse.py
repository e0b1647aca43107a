"""The shell and Browse, in Chromium."""

import re

from playwright.sync_api import expect


def test_signing_in_and_out_keeps_the_link(open_page, site):
    page = open_page(None)
    page.goto("/#/skills/find_order")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not accept")
    page.get_by_label("Token").fill(site.tokens["support"])
    page.keyboard.press("Enter")
    expect(page).to_have_title("find_order · Skills")
    for link, title in [("skills/place_order", "Not found"), ("skills/%", "Page not found")]:
        page.goto(f"/#/{link}")
        expect(page).to_have_title(f"{title} · Skills")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_focused()


def test_search_and_filters_live_in_the_link(page):
    names = page.locator(".result-name")
    page.goto("/#/?tag=orders&effect=write&package=shop")
    expect(names).to_have_text(["place_order", "refund_order"])
    page.get_by_role("searchbox").fill("refu")
    expect(names).to_have_text(["refund_order"])
    page.get_by_role("searchbox").fill("charge")  # In no name, so the server finds it.
    expect(names).to_have_text(["place_order"])
    page.reload()
    expect(names).to_have_text(["place_order"])
    page.get_by_label("Effect").select_option("read")
    page.get_by_role("button", name="Clear search and filters").click()
    expect(page).to_have_url(re.compile(r"/#/$"))
    for label, show, kept, dropped in [
        ("Deprecated", "deprecated", "get_order", "find_order"),
        ("High error rate", "errors", "track_parcel", "get_order"),
        ("Unused", "unused", "get_order", "find_order"),
    ]:
        page.get_by_role("button", name=label).click()
        expect(page).to_have_url(re.compile(f"show={show}$"))
        assert kept in names.all_inner_texts() and dropped not in names.all_inner_texts()


def test_a_long_list_is_paged_and_names_match_while_search_is_down(page, site):
    catalog = site.client.get("/v1/catalog").json()
    one = catalog["skills"][0]
    catalog["skills"] = [one | {"name": f"job_{number:03}", "updated": 0} for number in range(1000)]
    catalog["skills"][7]["updated"] = 2**32
    page.route("**/v1/catalog", lambda route: route.fulfill(json=catalog))
    page.route("**/v1/search?*", lambda route: route.fulfill(status=502, body="Bad gateway"))
    page.goto("/#/")
    page.get_by_role("button", name="Show more (950 left)").click()
    expect(page.locator(".result")).to_have_count(100)
    expect(page.locator(".result").nth(50)).to_be_focused()
    page.get_by_role("button", name="Recently updated").click()
    page.get_by_role("searchbox").fill("job 00")
    expect(page.get_by_text("Only names were searched")).to_be_visible()
    expect(page.locator(".result-name")).to_have_text(["job_007"])


def test_the_keyboard_reaches_a_skill_and_the_theme_is_kept(page):
    page.goto("/#/skills/get_order")
    expect(page.locator(".notice").get_by_role("link", name="find_order")).to_be_visible()
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("find_or")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="find_order")).to_be_focused()
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
