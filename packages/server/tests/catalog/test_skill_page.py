"""A skill's page, in Chromium."""

import json
import os
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

AWKWARD = "it's \"$HOME\" `date` $(date) \\n \\ ! %s\n\ttrue null é 🙂 \u202e \x00 '"


def show_changed(page, site, name, **changes):
    detail = site.client.get(f"/v1/catalog/skills/{name}").json()
    detail["skill"] |= changes
    page.route(f"**/v1/catalog/skills/{name}", lambda route: route.fulfill(json=detail))
    page.goto(f"/#/skills/{name}")


def snippet(page, language):
    page.get_by_role("tab", name=language).click()
    return page.get_by_role("tabpanel").locator("pre").text_content()


def test_the_page_shows_fields_users_and_missing_settings_on_a_phone(open_page, site):
    page = open_page(viewport={"width": 375, "height": 700})
    page.goto("/#/skills/place_order")
    inputs = page.locator(".schema").first
    expect(inputs.get_by_role("row").filter(has_text="quantity")).to_contain_text("At most 99")
    expect(inputs).to_contain_text("Card or Invoice")
    inputs.get_by_role("button", name="lines").click()
    expect(inputs).not_to_contain_text("quantity")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.goto("/#/skills/find_order")
    expect(page.get_by_role("complementary").get_by_role("link", name="send_status")).to_be_visible()
    expect(page.get_by_role("complementary")).to_contain_text("support")
    page.goto("/#/skills/send_email")
    missing = site.client.get("/v1/catalog/skills/send_email").json()["missing_settings"]
    expect(page.locator(".notice pre")).to_have_text([setting["line"] for setting in missing])
    page.goto("/#/skills/echo_markup")
    expect(page.locator(".lead")).to_contain_text("<script>")
    assert page.locator("main img, main script").count() == 0


def test_types_that_all_refer_to_one_another_make_a_short_table(page, site):
    links = {f"to_{n}": {"type": "array", "items": {"$ref": f"#/$defs/T{n}"}} for n in range(20)}
    types = {f"T{n}": {"type": "object", "title": f"T{n}", "properties": links} for n in range(20)}
    show_changed(page, site, "export_orders", input_schema={"$defs": types, "$ref": "#/$defs/T0"})
    rows = page.locator(".schema").first.locator("tbody tr")
    expect(rows.first).to_contain_text("list of T0Recursive")
    before = rows.count()
    assert before <= 60
    rows.last.get_by_role("button", name="to_19").click()
    expect(rows).to_have_count(before + 20)


def test_snippets_run_whatever_the_example_holds(page, site, tmp_path):
    values = {"text": AWKWARD, "__proto__": [True, None, {}, -1.5e-7, 2**63 + 1]}
    show_changed(page, site, "echo_markup", examples=[{"input": {"text": AWKWARD}}, {"input": values}])
    (tmp_path / "skills.toml").write_text(f'[package.shop]\npath = "{site.log.parent}/shop.py"\nversion = "2.3.0"\n')
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"SKCTL_TOKEN": site.tokens["admin"], "PATH": path, "no_proxy": "*"}

    def run(*command):
        return subprocess.run(command, cwd=tmp_path, env=env, input=b"", capture_output=True, check=True).stdout

    for line in (snippet(page, "curl"), snippet(page, "skctl") + " --json"):
        assert json.loads(run("sh", "-c", line))["data"] == {"text": AWKWARD}
    assert run(sys.executable, "-c", snippet(page, "Python")).decode() == f"{ {'text': AWKWARD} }\n"

    page.get_by_label("Example").select_option("1")
    assert json.loads(snippet(page, "MCP"))["params"] == {"name": "echo_markup-v2", "arguments": values}
    exec(snippet(page, "Python").partition("\nwith ")[0], scope := {})
    assert scope["arguments"] == values
