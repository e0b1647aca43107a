import json
from typing import Any, Literal

import pytest
from agent_skills_core import Effect, Input, Output
from agent_skills_core.spec import SkillSpec
from agent_skills_flows.checking import check
from agent_skills_flows.contract import difference, spec_of
from agent_skills_flows.language import FlowError, parse
from pydantic import Field


class Link(Output):
    url: str
    links: list["Link"]


class Page(Output):
    title: str
    size: int
    note: str | None
    state: Literal["new", "old"]
    links: list[Link]
    headers: dict[str, str]
    extra: Any


class Mail(Input):
    subject: str = Field(max_length=9)
    to: list[str] = Field(["a"], min_length=1)
    count: int = Field(1, ge=1)
    urgent: bool = False
    tone: Literal["new"] = "new"


def spec(name, effect, given, gives):
    schemas = {"input_schema": given.model_json_schema(), "output_schema": gives.model_json_schema()}
    return SkillSpec(name=name, effect=effect, **schemas)


SKILLS = {"fetch": spec("fetch", Effect.READ, Input, Page), "mail": spec("mail", Effect.WRITE, Mail, Page)}
HEAD = """name: f
input: {properties: {maybe: {type: string}, filled: {type: string, default: x}, go: {type: boolean}}}
steps:
- {id: page, skill: fetch}
- {id: rare, skill: fetch, when: $.input.go == true}
- {id: shaky, skill: fetch, on_error: continue}
- {id: safe, skill: fetch, on_error: {value: {title: none}}}
- {id: all, skill: fetch, for_each: "{{ $.page.links }}", on_error: collect}
"""


def mail(fields, more=""):
    return f"- {{id: m, skill: mail, input: {{{fields}}}, {more}}}"


@pytest.mark.parametrize(
    "step",
    [
        mail("subject: '{{ $.page.title }}', to: ['{{ $.page.links[0].url }}', '{{ $.page.headers.x }}']"),
        mail("subject: '{{ $.input.filled }}', urgent: '{{ $.input.go }}'"),
        mail("subject: '{{ $.rare.title ?? $.page.note ?? $.safe.title }}'"),
        mail("subject: '{{ $.page.note ?? \"none\" }}', count: '{{ $.page.extra }}'"),
        mail("subject: '{{ $.rare.title }}'", "when: $.page.size > 1 && $.input.go==true"),
        mail("subject: '{{ $.shaky.note }}'", "when: $.shaky.note != null"),
        mail("subject: '{{ $.item.message }}'", "for_each: '{{ $.all.errors }}'"),
        mail("subject: a, to: {$each: '{{ $.all.items }}', $give: '{{ $.item.title }}'}"),
        mail("subject: a", "when: $.page.state == 'new', undo: {skill: mail, input: {subject: '{{ $.m.title }}'}}"),
    ],
)
def test_sound_steps_have_no_findings(step):
    assert check(parse(HEAD + step), SKILLS) == []


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("- {id: m, skill: mial}", 'no skill "mial". Did you mean "mail"?'),
        ("- {id: m, skill: f}", "calls itself"),
        (mail(""), 'needs "subject"'),
        (mail("subject: a, cuont: 1"), 'Did you mean "count"?'),
        (mail("subject: '{{ $.page.titel }}'"), 'Did you mean "title"?'),
        (mail("subject: 'a {{ $.page.links.url }}'"), "$.page.links[0]"),
        (mail("subject: '{{ $.rare.title }}'"), "may be skipped"),
        (mail("subject: '{{ $.rare.title }}'", "when: $.rare.title != 'x'"), "may be skipped"),
        (mail("subject: 'a {{ $.shaky.title }}'"), "may fail"),
        (mail("subject: '{{ $.input.maybe }}'"), "may be absent"),
        (mail("subject: 'a {{ $.safe.size }}'"), "may be absent"),
        (mail("subject: '{{ $.page.note }}'"), "$.page.note ?? ..."),
        (mail("subject: '{{ $.page.size }}'"), "(integer) does not fit mail.subject (string)"),
        (mail("subject: '{{ $.page.links }}'"), "Take one item"),
        (mail("subject: a, to: '{{ $.page.title }}'"), "Put [ ]"),
        (mail("subject: a, to: b"), "Put [ ]"),
        (mail("subject: a, to: []"), "does not fit mail.to"),
        (mail("subject: a, to: {$each: '{{ $.all.items }}', $give: '{{ $.item.size }}'}"), "list of integer"),
        (mail("subject: a, tone: '{{ $.page.state }}'"), '"old" would not'),
        (mail("subject: a, count: 'n {{ $.page.size }}'"), "The text (string)"),
        (mail("subject: a, count: '{{ $.page.size }}'"), "warning: $.page.size may have a value"),
        (mail("subject: 12"), "Put quotes"),
        (mail("subject: a, urgent: no"), "true or false"),
        (mail("subject: a", "for_each: '{{ $.page.title }}'"), "does not fit for_each"),
        (mail("subject: a", "for_each: [1, 2], max_items: 1"), "Raise max_items"),
        (mail("subject: a", "when: $.page.size == '1'"), "compares integer with string"),
        (mail("subject: a", "when: $.page.state == 'nwe'"), 'Did you mean "new"?'),
        (mail("subject: a", "when: length($.page.size) > 1"), "no length"),
        (mail("subject: a", "undo: {skill: mail}"), 'needs "subject"'),
        ("output: {a: '{{ $.page.sise }}'}", 'Did you mean "size"?'),
        ("output: '{{ $.rare }}'", "may have no value"),
    ],
)
def test_findings(step, words):
    (finding,) = check(parse(HEAD + step, "f.yaml"), SKILLS)
    assert (finding.file, finding.line) == ("f.yaml", 9)
    assert words in str(finding)


def test_the_contract_follows_from_the_steps():
    flow = parse(HEAD + "output: {size: '{{ $.page.size }}', rare: '{{ $.rare.size }}', fixed: [1]}")
    assert check(flow, SKILLS) == []
    contract = spec_of(flow, SKILLS)
    size, rare, fixed = (contract.output_schema["properties"][name] for name in ("size", "rare", "fixed"))
    assert size["type"] == fixed["items"]["type"] == "integer"
    assert [choice["type"] for choice in rare["anyOf"]] == ["integer", "null"]
    assert flow.output.render({"page": {"size": 1}}) == {"size": 1, "rare": None, "fixed": [1]}
    assert contract.input_schema["additionalProperties"] is False
    assert contract.metadata["flow"]["steps"][-1] == {"id": "all", "skill": "fetch", "needs": ["page"]}


@pytest.mark.parametrize(
    ("more", "effect", "durable"),
    [
        ("", Effect.READ, False),
        ("- {id: m, skill: fetch, approval: true}", Effect.READ, True),
        ("- {id: m, skill: fetch, undo: {skill: mail, input: {subject: a}}}", Effect.WRITE, True),
        (mail("subject: a") + "\ndurable: false", Effect.WRITE, False),
    ],
)
def test_effect_and_durability(more, effect, durable):
    contract = spec_of(parse(HEAD + more), SKILLS)
    assert (contract.effect, contract.metadata["flow"]["durable"]) == (effect, durable)


def test_an_input_that_refers_to_itself_is_checked_at_once():
    loop = "{$ref: '#/$defs/a'}"
    schema = f"{{properties: {{x: {loop}}}, required: [x], $defs: {{a: {{anyOf: [{', '.join([loop] * 9)}]}}}}}}"
    flow = parse(f"name: f\ninput: {schema}\nsteps:\n" + mail("subject: '{{ $.input.x }}'"))
    assert check(flow, SKILLS) == []


def test_all_of_has_the_fields_of_all_its_parts():
    parts = [
        {"properties": {"a": {"type": ["string", "null"], "enum": ["new", "old", None]}}, "required": ["a"]},
        {"properties": {"a": {"type": "string", "enum": ["new"]}, "b": {"type": "integer"}}, "required": ["b"]},
    ]
    head = f"name: f\ninput: {json.dumps({'properties': {'x': {'allOf': parts}}, 'required': ['x']})}\nsteps:\n"
    assert check(parse(head + mail("subject: '{{ $.input.x.a }} {{ $.input.x.b }}'")), SKILLS) == []
    assert check(parse(head + mail("subject: a, tone: '{{ $.input.x.a }}'")), SKILLS) == []
    skills = {"both": SkillSpec(name="both", effect=Effect.READ, input_schema={"allOf": parts}, output_schema={})}
    (finding,) = check(parse("name: f\nsteps: [{id: m, skill: both, input: {a: new}}]"), skills)
    assert 'needs "b"' in str(finding)


def test_contracts_are_compared():
    old, new = (spec_of(parse(HEAD + more), SKILLS) for more in ("", "output: {a: 1}"))
    assert (difference(old, new).bump, difference(new, old).bump) == ("minor", "major")


def test_an_input_field_that_no_caller_could_give_is_refused():
    with pytest.raises(FlowError, match="only in allOf"):
        parse("name: f\ninput: {type: object, allOf: [{properties: {a: {}}}]}\nsteps: [{id: a, skill: fetch}]")
