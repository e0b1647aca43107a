"""References in a hand-written schema still resolve once it is in the OpenAPI document."""

from agent_skills_server.rest.components import components


def test_a_definition_that_cannot_be_a_component_stays_in_its_schema():
    definitions = {"Page[int]": {"type": "object"}}
    choices = [{"$ref": "#/$defs/Page[int]"}, {"$ref": "#"}, {"$ref": "#anchor"}]
    moved = components("go", {"$defs": definitions, "anyOf": choices})
    refs = ["#/components/schemas/go/$defs/Page[int]", "#/components/schemas/go", "#anchor"]
    assert moved == {"go": {"$defs": definitions, "anyOf": [{"$ref": ref} for ref in refs]}}
