import json
import runpy
from importlib.resources import files

import pytest
from agent_skills_core import SkillError
from agent_skills_flows import drawing
from agent_skills_flows.language import Condition, FlowError, load, parse

DATA = {"n": 0, "no": False, "nil": None, "text": "{{ $.input.n }}", "list": [[1, 2], [3]], "a b": "é"}


def render(template):
    flow = parse(json.dumps({"name": "f", "steps": [{"id": "a", "skill": "s", "input": {"x": template}}]}))
    return flow.steps[0].input.render({"input": DATA}).get("x", "left out")


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("{{ $.input.list[-1] }}", [3]),
        ("{{$.input['a b']}}", "é"),
        ("{{ $.input.text }}!", "{{ $.input.n }}!"),
        ("{{ $.input.no }} {{ $.input.nil }}{{ $.input.list[0] }}", "false [1, 2]"),
        ("{{ $.input.n ?? 5 }}", 0),
        ("{{ $.input.nil ?? $.input.gone ?? 'a ?? }}' }}", "a ?? }}"),
        ("{{ $.input.gone ?? [] }}", []),
        ("{{ $.input.nil }}", None),
        ("{{ $.input.list[7] }}", "left out"),
        ('{{ "{{" }} x }}', "{{ x }}"),
        ({"$each": "{{ $.input.list }}", "$give": {"first": "{{ $.item[0] }}"}}, [{"first": 1}, {"first": 3}]),
        ({"$each": "{{ $.input.list }}", "$give": "{{ $.item }}", "$flatten": True, "$join": "+"}, "1+2+3"),
        ({"$each": "{{ $.input.gone }}", "$give": 1}, "left out"),
    ],
)
def test_templates(template, value):
    assert render(template) == value


@pytest.mark.parametrize("template", ["a {{ $.input.gone }}", ["{{ $.input.gone }}"], {"$each": "x", "$give": 1}])
def test_a_value_that_cannot_be_left_out_fails(template):
    with pytest.raises(SkillError, match=r"\$.input.gone has no value|not a list"):
        render(template)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("$.input.no == false && $.input.n >= 0", True),
        ("$.input.no == 0", False),
        ("$.input.gone == null && $.input.nil == null", True),
        ("$.input.gone > 1 || length($.input.n) == 0", False),
        ("!(length($.input.list) != 2)", True),
    ],
)
def test_conditions(text, holds):
    assert Condition(text).holds({"input": DATA}) is holds


def test_text_is_not_ordered_against_a_number():
    with pytest.raises(SkillError, match="string > number"):
        Condition("$.input.text > 1").holds({"input": DATA})


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("timout: 3", 'no key "timout". Did you mean "timeout"?'),
        ("needs: [first]", 'Did you mean "after"?'),
        ("undo: {skill: s, inptu: {}}", 'Did you mean "input"?'),
        ("undo: {}", '"skill" is missing'),
        ("approval: yes", "With true"),
        ("retry: -1", "greater than or equal to 0"),
        ("on_error: ignore", "One of fail"),
        ("on_error: collect", "Only for_each"),
        ("concurrency: 2", "without for_each"),
        ("after: frist", 'Did you mean "first"?'),
        ("when:", "when is empty"),
        ("when: $.first.ok", "$.first.ok == true"),
        ("when: '{{ $.first.ok }}'", "no braces"),
        ("when: match($.first.a, 'x')", "'match' is not defined"),
        ("when: '@.a == 1'", "no `@`"),
        ("when: $.first.a == 1, 0", "not one condition"),
        ("when: $.item == 1", "no $.item"),
        ("input: {a: {{ $.first }}}", "Put quotes"),
        ("input: {a: $.first.a}", "has no braces"),
        ("input: {a: '{{ first.a }}'}", "Write {{ $.first.a }}"),
        ("input: {a: '{{ $.first'}", "never closed"),
        ("input: {a: '{{ $..a }}'}", "several values"),
        ("input: {a: '{{ $ }}'}", "names no step"),
        ("input: {'{{ $.first }}': 1}", "key cannot"),
        ("input: {a: {$each: []}}", "whole $each"),
        pytest.param("input: " + "{$give: 1, $each: " * 6 + "[]" + "}" * 6, "more than 5 deep", id="nested"),
        pytest.param("when: " + "(" * 2000, "longer than", id="long"),
    ],
)
def test_a_fault_has_its_file_line_and_suggestion(line, words):
    with pytest.raises(FlowError) as caught:
        parse(f"name: f\nsteps:\n- {{id: first, skill: s}}\n- id: b\n  skill: s\n  {line}\n", "f.yaml")
    (finding,) = caught.value.findings
    assert str(finding).startswith("f.yaml:6: error: ")
    assert words in str(finding)
    assert finding.to_json()["suggestion"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not a flow"),
        ("format: 2", "Upgrade"),
        ("name: f\nsteps: [{id: a, skill: s}, {id: a, skill: s}]", "is taken"),
        ("name: f\nsteps: [{id: a, skill: s, after: b}, {id: b, skill: s, input: '{{ $.a }}'}]", "a -> b -> a"),
        ("name: f\nsteps: [{id: a, skill: s}]\ninput: {url: string}", "not the JSON Schema of an object"),
        ("name: f\nsteps: [{id: a, skill: s}]\ninput: {type: text}", "not a valid JSON Schema"),
        ("name: f\nsteps: [{id: a, skill: s}]\ninput: {type: object, required: [a]}", "not among the properties"),
        pytest.param("name: f\nsteps: [" + "1," * 900 + "]", "cannot have this value", id="many"),
    ],
)
def test_faults_of_the_whole(text, words):
    with pytest.raises(FlowError, match=words) as caught:
        parse(text)
    assert len(caught.value.findings) <= 100


def test_files_that_cannot_be_read(tmp_path):
    with pytest.raises(FlowError, match="Cannot read it"):
        load(tmp_path / "f.yaml")
    (tmp_path / "f.yaml").write_text("#" * 300_000)
    with pytest.raises(FlowError, match="larger than"):
        load(tmp_path / "f.yaml")


def test_steps_are_ordered_and_drawn():
    flow = parse("""
name: f
steps:
- {id: end, skill: t, when: '$.a.x == "<b>"', approval: true, undo: {skill: u, input: '{{ $.end }}'}}
- {id: a, skill: s}
- {id: b, skill: s, for_each: [1], on_error: collect}
""")
    assert [(step.id, step.needs) for step in flow.steps] == [("a", ()), ("end", ("a",)), ("b", ())]
    assert flow.skills == {"s", "t", "u"}
    assert drawing.text(flow).splitlines()[2:] == [
        "  1  b    s  for each of up to 100, 8 at once; on error: collect",
        '  2  end  t  after a; when $.a.x == "<b>"; needs approval; undo: u',
    ]
    chart = drawing.mermaid(flow)
    assert "step_a -.-> step_end" in chart
    assert "#34;#60;b#62;#34;" in chart


def test_the_schema_for_editors_is_current(capsys):
    runpy.run_module("agent_skills_flows.language")
    shipped = json.loads(files("agent_skills_flows").joinpath("flow.schema.json").read_text())
    assert shipped == json.loads(capsys.readouterr().out), "Regenerate it: python -m agent_skills_flows.language"


@pytest.mark.parametrize(("leaf", "limit"), [("a", "1,000 items"), ("a" * 999, "50,000 characters")])
def test_nested_each_is_bounded(monkeypatch, leaf, limit):
    monkeypatch.setattr("agent_skills_flows.language.templates.MAX_TURNS", 1000)
    monkeypatch.setattr("agent_skills_flows.language.templates.MAX_GIVEN", 50_000)
    template = {"$each": [0] * 40, "$give": leaf}
    assert render(template) == [leaf] * 40
    with pytest.raises(SkillError, match=limit):
        render({"$each": [0] * 40, "$give": template})
