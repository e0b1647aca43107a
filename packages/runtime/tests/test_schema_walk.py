from agent_skills_runtime.executors.schema_walk import nodes_without, rewrite, with_defaults


def test_skipping_parts_without_defaults_changes_nothing_but_the_work():
    row = {"type": "object", "properties": {"unit": {"default": "kg"}}}
    tags = {"type": "array", "items": {"type": "string"}}
    schema = {"properties": {"tags": tags, "rows": {"items": {"$ref": "#/$defs/Row"}}}, "$defs": {"Row": row}}
    value, places = {"tags": ["a", "b"], "rows": [{}]}, []

    def fill(part, shapes, place):
        places.append(place)
        return with_defaults(part, shapes, schema)

    filled = rewrite(value, schema, fill, nodes_without(schema, {"default"}))
    assert ("rows", 0) in places and ("tags",) not in places
    assert filled == rewrite(value, schema, fill) == {"tags": ["a", "b"], "rows": [{"unit": "kg"}]}
