import subprocess
import sys
from collections.abc import Iterator
from typing import Annotated

import agent_skills_core
import pytest
from agent_skills_core import Effect, Input, Output, Provide, SkillContext, skill


def fine(request: Input) -> Output:
    """Do it,
    well.

    More."""


def per_call(ctx: SkillContext): ...
async def returns(): ...
def two(a: Input, b: Input) -> Output: ...
def plain(a: int) -> Output: ...
def unreturned(a: Input): ...
def undefined(a: "Nowhere") -> Output: ...  # noqa: F821
def unfilled(a: Input, *, limit: Annotated[int, "doc"]) -> Output: ...
def outlives(a: Input, *, r: Annotated[int, Provide(per_call)]) -> Output: ...
def unmanaged(a: Input, *, r: Annotated[int, Provide(returns)]) -> Output: ...
def other(a: Output) -> Output: ...
def generator(a: Input) -> Iterator[Output]:
    yield Output()


@pytest.mark.parametrize(
    ("function", "options", "fix"),
    [
        (two, {}, "one positional parameter"),
        (plain, {}, "subclass of Input"),
        (unreturned, {}, "annotate the return type"),
        (undefined, {}, "Define or import"),
        (unfilled, {}, "move it into the input model"),
        (outlives, {}, "outlives a call"),
        (unmanaged, {}, "must `yield`"),
        (generator, {}, "async generator"),
        (fine, {"name": "Not-ok"}, "name: String should match"),
        (fine, {"cache_ttl": 5}, "only a READ"),
        (fine, {"errors": {"OSError": "timeout"}}, "exception classes"),
    ],
)
def test_bad_definition_fails_naming_the_fix(function, options, fix):
    with pytest.raises(TypeError, match=fix):
        skill(effect=Effect.WRITE, **options)(function)


def test_skill_is_frozen_described_and_has_one_fitting_preview():
    subject = skill(effect=Effect.READ, retry=1)(fine)
    assert (repr(subject), subject.effect, subject.spec().summary) == ("<Skill fine>", "read", "Do it, well.")
    with pytest.raises(AttributeError):
        subject.body = None
    with pytest.raises(TypeError, match="must take Input"):
        subject.preview(other)
    subject.preview(fine)
    with pytest.raises(TypeError, match="already has"):
        subject.preview(fine)


def test_exports_change_only_on_purpose():
    names = (
        "Contract Effect ErrorKind Example File Input Items Network Output Permissions Provide Retry Settings Skill "
        "SkillContext SkillError health_check skill"
    )
    assert agent_skills_core.__all__ == names.split()
    assert all(getattr(agent_skills_core, name).__doc__ for name in agent_skills_core.__all__)


CALLER = """
from collections.abc import AsyncIterator
from typing import assert_type
from agent_skills_core import Effect, Input, Items, Output, Skill, SkillContext, skill
from agent_skills_core.testing import Harness

class Ask(Input): ...
class Answer(Output): ...

@skill(effect=Effect.READ)
async def awaited(ask: Ask, *, ctx: SkillContext) -> Answer:
    return Answer()

@skill(effect=Effect.READ)
def threaded(ask: Ask) -> Answer:
    return Answer()

@skill(effect=Effect.READ)
async def streamed(ask: Ask) -> AsyncIterator[Answer]:
    yield Answer()

assert_type(awaited, Skill[Ask, Answer])
assert_type(threaded, Skill[Ask, Answer])
assert_type(streamed, Skill[Ask, Items[Answer]])

async def main() -> None:
    assert_type(await Harness(awaited).call(Ask()), Answer)
    await Harness(awaited).call(Answer())  # type: ignore[arg-type]
"""


def test_strict_mypy_infers_input_and_output(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    command = [sys.executable, "-m", "mypy", "--strict", "caller.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
