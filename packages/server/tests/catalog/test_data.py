"""What the catalog's routes tell, and whom."""

import json
import time

import pytest


def get(site, path="", caller="admin"):
    return site.client.get(f"/v1/catalog{path}", headers=site.by(caller)).raise_for_status().json()


def test_the_list_has_every_kind_with_its_traffic(site):
    answer = get(site)
    rows = {row["name"]: row for row in answer["skills"]}
    assert [rows[name]["kind"] for name in ("find_order", "send_status", "get_weather")] == [
        "skill",
        "flow",
        "contract",
    ]
    assert rows["find_order"]["ref"] == "find_order@2"
    assert rows["find_order"]["calls"] >= 26 > rows["find_order"]["errors"] >= 2
    assert answer["since"] <= rows["find_order"]["last_called"] <= time.time()
    assert (rows["query_sql"]["calls"], rows["query_sql"]["last_called"]) == (0, None)
    assert (rows["send_email"]["needs_settings"], rows["find_order"]["needs_settings"]) == (True, False)
    assert all(0 < row["updated"] <= time.time() for row in rows.values())
    assert [problem["package"] for problem in answer["problems"]] == ["billing"]


def test_a_page_says_what_a_skill_needs_and_who_uses_it(site):
    email, order = get(site, "/skills/send_email"), get(site, "/skills/find_order@2")
    assert [entry["name"] for entry in email["missing_settings"]] == ["host", "sender"]
    assert email["missing_settings"][0]["line"] == 'export SKILL_EMAIL_HOST="..."'
    assert email["permissions"][0]["kind"] == "network"
    assert order["skill"] == site.client.get("/v1/skills/find_order").json()
    assert order["used_by"]["flows"] == ["refund_and_notify", "send_status"]
    assert {caller["name"] for caller in order["used_by"]["callers"]} == {"admin", "support"}
    assert "not_found" in [entry["kind"] for entry in order["error_kinds"]]
    assert (order["approval"], get(site, "/skills/refund_order")["approval"]) == (False, True)
    assert get(site, "/skills/open_meteo_weather")["used_by"]["contracts"] == ["get_weather"]


@pytest.mark.parametrize(("window", "step"), [(3600, 60), (86400, 900)])
def test_health_adds_up(site, window, step):
    health = get(site, f"/health?window={window}")
    assert (health["step"], len(health["series"])) == (step, window // step)
    assert health["series"][0] | {"t": 0} == {"t": 0, "calls": 0, "errors": 0, "p50": None, "p95": None}
    for figure in ("calls", "errors"):
        assert sum(point[figure] for point in health["series"]) == sum(row[figure] for row in health["skills"]) > 0
    assert [row["name"] for row in health["skills"] if row["breaker"] == "open"] == ["track_parcel"]
    assert sum(failure["skill"] == "track_parcel" for failure in health["failures"]) == 10
    assert "workers" in next(package for package in health["packages"] if package["name"] == "pdf")["state"]


def test_another_callers_failure_has_no_name_or_message(site):
    trace = "ab" * 16
    headers = {"traceparent": f"00-{trace}-00f067aa0ba902b7-01"}
    theirs = site.client.post("/v1/skills/find_order", json={"order_id": "private"}, headers=headers).json()
    site.client.post("/v1/skills/find_order", json={"order_id": "mine"}, headers=site.by("support"))
    shown = get(site, "/health?skill=find_order")["failures"][1]
    assert (shown["call_id"], shown["trace_id"], shown["caller"]) == (theirs["call_id"], trace, "admin")
    assert shown["message"] == theirs["error"]["message"]
    own, other, *_ = get(site, "/health?skill=find_order", "support")["failures"]
    assert (own["caller"], "mine" in own["message"]) == ("support", True)
    assert other == shown | {"caller": None, "message": None}


@pytest.mark.parametrize("caller", ["support", "auditor"])
def test_nothing_hidden_is_named(site, caller):
    seen = {row["name"] for row in get(site, "", caller)["skills"]}
    hidden = {row["name"] for row in get(site)["skills"]} - seen | {"admin", "billing"}
    answers = [get(site, path, caller) for path in ("", "/health", "/graph")]
    answers += [get(site, f"/health?skill={name}", caller) for name in seen]
    answers += [get(site, f"/skills/{name}", caller) for name in seen]
    assert "find_order" in seen and "refund_order" in hidden
    assert [name for name in hidden if name in json.dumps(answers)] == []
    for path in ("skills/refund_order", "health?skill=refund_order"):
        assert site.client.get(f"/v1/catalog/{path}", headers=site.by(caller)).status_code == 404


def test_the_graph_joins_its_nodes(site):
    graph = get(site, "/graph")
    edges = {(edge["from"], edge["kind"], edge["to"]) for edge in graph["edges"]}
    assert edges >= {
        ("package:shop", "holds", "skill:find_order"),
        ("flow:send_status", "uses", "skill:find_order"),
        ("skill:open_meteo_weather", "implements", "contract:get_weather"),
    }
    assert {end for edge in edges for end in edge[::2]} == {node["id"] for node in graph["nodes"]}


@pytest.mark.parametrize("query", ["window=0", "window=86401", "window=soon", "windw=60"])
def test_a_bad_window_is_named(site, query):
    reply = site.client.get(f"/v1/catalog/health?{query}")
    assert (reply.status_code, "window" in reply.json()["error"]["message"]) == (400, True)


def test_waiting_for_approval_is_no_failure(site):
    health = get(site, "/health?skill=refund_order")
    row = next(row for row in get(site)["skills"] if row["name"] == "refund_order")
    assert row["calls"] > 0
    assert (row["errors"], health["skills"][0]["errors"], health["failures"]) == (0, 0, [])


def test_a_flow_does_not_name_a_hidden_step(site):
    def named(caller):
        one, every = (
            site.client.get(f"/v1/skills{path}", headers=site.by(caller)).json() for path in ("/refund_and_notify", "")
        )
        assert one in every
        return [step["skill"] for step in one["metadata"]["flow"]["steps"]]

    assert named("auditor") == ["find_order", None, None, None]
    assert named("admin") == ["find_order", "export_orders", "refund_order", "notify_customer"]
