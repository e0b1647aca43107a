"""Health, the graph and runs, in Chromium."""

import itertools
import random
import re

from playwright.sync_api import expect

REFRESH = "document.dispatchEvent(new Event('visibilitychange'))"


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def node(page, name):
    return page.locator(".diagram").get_by_role("link", name=re.compile(f"^{name}"))


def test_health_leads_with_what_is_wrong_and_refreshes_without_taking_the_focus(site, page):
    page.clock.install()
    page.goto("/#/health")
    expect(page.locator("h2").first).to_have_text("Needs attention")
    expect(page.locator(".trouble li", has_text="billing")).to_contain_text("Failed to load")
    expect(page.locator(".trouble li", has_text="track_parcel")).to_contain_text("Breaker open")
    fold = page.locator(".failures summary", has_text="find_order")
    fold.press("Enter")
    expect(page.get_by_text(site.trace)).to_be_visible()

    failed = site.client.post("/v1/skills/find_order", json={"order_id": "B-1"}).json()
    page.clock.fast_forward(5000)
    expect(page.get_by_text(failed["call_id"], exact=True)).to_be_visible()
    expect(fold).to_be_focused()

    page.route("**/v1/catalog/health*", lambda route: route.abort())
    page.evaluate(REFRESH)
    expect(page.get_by_role("alert")).to_contain_text("Not updated since")
    expect(page.get_by_text(site.trace)).to_be_visible()


def test_a_chart_is_read_by_keyboard_and_pointer_in_the_chosen_window(page):
    page.goto("/#/health/find_order")
    latency = page.get_by_role("slider", name="Latency")
    expect(latency).to_have_attribute("aria-valuetext", re.compile(r"p50 <?[\d.]+ m?s · p95 <?[\d.]+ m?s"))
    with page.expect_response(re.compile("window=86400")):
        page.get_by_label("Window").select_option("Last 24 hours")
    expect(page).to_have_url(re.compile(r"#/health/find_order\?window=86400$"))
    latency.press("Home")
    expect(latency).to_have_attribute("aria-valuetext", re.compile("no calls"))
    latency.hover()
    expect(latency).not_to_have_attribute("aria-valuenow", "0")


def test_the_graph_focuses_and_opens_a_node(page):
    page.goto("/#/graph?q=send_status")
    page.get_by_role("link", name="Focus on send_status").click()
    expect(page.locator(".node-label")).to_have_count(4)
    assert set(page.locator(".node-label").all_text_contents()) == {
        "routines",
        "send_status",
        "find_order",
        "notify_customer",
    }
    node(page, "find_order").press("Enter")
    expect(page).to_have_url(re.compile("#/skills/find_order$"))


def test_a_graph_of_a_thousand_skills_starts_from_its_packages(page):
    nodes = [{"id": f"p{n}", "kind": "package", "name": f"team{n}"} for n in range(20)]
    nodes += [{"id": f"s{n}", "kind": "skill", "name": f"job_{n}"} for n in range(1000)]
    edges = [{"from": f"p{n // 50}", "to": f"s{n}", "kind": "holds"} for n in range(1000)]
    page.route("**/v1/catalog/graph", lambda route: route.fulfill(json={"nodes": nodes, "edges": edges}))
    page.goto("/#/graph")
    expect(page.locator(".node")).to_have_count(20)
    page.get_by_label("Filter").fill("job")
    expect(page.get_by_text("Only 200 of 1,020 nodes")).to_be_visible()
    page.get_by_label("Filter").fill("JOB_999")
    expect(page.locator(".node")).to_have_count(2)
    node(page, "team19").click()
    expect(page.locator(".node")).to_have_count(51)


def test_the_layout_overlaps_no_nodes_and_points_every_edge_to_the_right(page):
    page.goto("/#/graph")
    dice = random.Random(1)
    for cyclic in [False, True] * 10:
        nodes = [{"id": n, "width": dice.randint(80, 240)} for n in range(dice.randint(2, 30))]
        pairs = [dice.sample(range(len(nodes)), 2) for _ in range(dice.randint(0, 40))]
        edges = [dict(zip(("from", "to"), pair if cyclic else sorted(pair), strict=True)) for pair in pairs]
        placed = page.evaluate(
            "async (graph) => (await import('/static/ops/layout.js')).layout(...graph, 900)", [nodes, edges]
        )
        assert (len(placed["nodes"]), len(placed["edges"])) == (len(nodes), len(edges))
        for a, b in itertools.combinations(sorted(placed["nodes"], key=lambda each: each["x"]), 2):
            assert a["x"] + a["width"] <= b["x"] or abs(a["y"] - b["y"]) >= 48
        assert cyclic or all(edge["points"][0][0] < edge["points"][-1][0] for edge in placed["edges"])


def test_an_approval_is_bound_to_the_digest_shown_and_the_run_goes_on_live(site, page):
    [question] = [step["question"] for step in site.start_refund("ops/yes")["steps"] if step["question"]]
    page.goto("/#/runs")
    page.get_by_role("link", name="ops/yes").first.click()
    expect(page.locator(".question")).to_contain_text('"order_id": "A-1001"')
    expect(page.locator(".question")).to_contain_text(question["digest"])
    expect(node(page, "tell, pending")).to_be_visible()
    with page.expect_request(re.compile("/approve")) as sent:
        button(page, "Approve").click()
    assert sent.value.post_data_json == {"step": "refund", "digest": question["digest"], "approved": True}
    node(page, "tell, succeeded").press("Enter")
    expect(page.locator(".steps > li", has_text="notify_customer")).to_be_focused()
    expect(page.get_by_role("heading", name="Outcome")).to_be_visible()
    expect(button(page, "Cancel run")).to_be_hidden()


def test_a_run_is_refused_or_cancelled(site, page):
    for run_id, press, agree, status in [
        ("ops-no", "Refuse", "Refuse", "failed"),
        ("ops-stop", "Cancel run", "Stop the run", "cancelled"),
    ]:
        site.start_refund(run_id)
        page.goto(f"/#/runs/{run_id}")
        expect(page.locator("h1")).to_contain_text(run_id)
        button(page, press).click()
        button(page.get_by_role("dialog"), agree).click()
        expect(node(page, "tell, not run")).to_be_visible()
        assert site.client.get(f"/v1/runs/{run_id}").json()["status"] == status


def test_a_cut_off_item_shows_exact_arguments_and_keeps_what_was_typed(site, page):
    run = site.client.get("/v1/runs/refund-1").json()
    question = {"kind": "cut_off", "arguments": {"cents": 2**53 + 1, "to": "<b>a\u202eb"}, "digest": "d"}
    item = {"skill": "refund_order", "status": "succeeded"}
    run["steps"] = [item | {"key": "refund[0]"}, item | {"key": "refund[1]", "status": "waiting", "question": question}]
    page.route(re.compile("/v1/runs/refund-1"), lambda route: route.fulfill(json=run))
    page.goto("/#/runs/refund-1")
    expect(page.locator(".question pre")).to_have_text('{ "cents": 9007199254740993, "to": "<b>a\\u202eb" }')
    expect(node(page, "refund, 1 of 2 items waiting")).to_be_visible()
    page.get_by_label("If you skip").fill("{")
    button(page, "Skip: it happened").click()
    expect(page.get_by_role("alert")).to_contain_text("not JSON")

    page.get_by_label("If you skip").fill('{"id": 9007199254740993}')
    run["steps"].append(item | {"key": "order"})
    page.evaluate(REFRESH)
    expect(node(page, "order, succeeded")).to_be_visible()
    for press, answer in [
        ("Skip", {"action": "skip", "output": {"id": 2**53 + 1}}),
        ("Retry", {"action": "retry"}),
    ]:
        page.get_by_role("button", name=f"{press}:").click()
        with page.expect_request(re.compile("/resume")) as sent:
            button(page.get_by_role("dialog"), press).click()
        assert sent.value.post_data_json == {"step": "refund[1]", "digest": "d", **answer}
