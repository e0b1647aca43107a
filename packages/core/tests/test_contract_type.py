import pytest
from agent_skills_core import Contract, Effect, Input, Output, skill


class Ask(Input):
    n: int


class Richer(Output):
    more: int


def test_the_manifest_holds_only_the_schemas_that_differ():
    @skill(effect=Effect.READ, implements=Contract("job", Ask, Output, effect=Effect.READ))
    def own(ask: Ask) -> Richer: ...

    spec = own.spec()
    assert (spec.implements, spec.contract.input_schema) == ("job", None)
    assert "more" not in spec.contract.output_schema["properties"]


@pytest.mark.parametrize(("name", "model", "message"), [("Job", Ask, "lower-case"), ("job", dict, "Input subclass")])
def test_a_bad_contract_names_the_fix(name, model, message):
    with pytest.raises(TypeError, match=message):
        Contract(name, model, Output, effect=Effect.READ)
