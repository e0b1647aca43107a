"""Calls over time, callers, failures, and settings that are missing."""

from agent_skills_core import Effect, Input, Output, Settings, SkillError, skill
from agent_skills_runtime import Runtime, history
from agent_skills_runtime.history import CALLERS, DAY, History, total
from agent_skills_runtime.stats import SkillStats
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr
from pytest import MonkeyPatch


class Keys(Settings):
    key: SecretStr
    region: str = "eu"


@skill(effect=Effect.READ)
async def leak(given: Input, *, keys: Keys) -> Output:
    """Fail with the key."""
    raise SkillError("rejected", f"{keys.key.get_secret_value()} was refused" + "!" * 9000)


def play(calls):
    stats, now = SkillStats(), 10**9
    kept = History(stats)
    with MonkeyPatch.context() as patch:
        patch.setattr(history, "time", lambda: now)
        for pause, ending, seconds in calls:
            now += pause
            kept.record(str(now), ending, seconds)
    return stats, kept.read()


@given(
    st.lists(st.tuples(st.integers(0, 2000), st.sampled_from(["success", "timeout"]), st.floats(0, 900)), max_size=40)
)
def test_slots_add_up_to_the_totals(calls):
    stats, past = play(calls)
    for slots, step in ((past["minutes"], 60), (past["quarters"], 900)):
        assert (total(slots).buckets, total(slots).errors) == (stats.buckets, stats.errors)
        assert {slot[0] for slot in slots} == {int(at) // step * step for at in past["callers"]}


def test_days_of_calls_take_no_more_room_than_one():
    _, past = play([(60, "success", 0.1)] * (2 * DAY // 60))
    assert (len(past["minutes"]), len(past["quarters"]), len(past["callers"])) == (61, 97, CALLERS)


async def test_the_last_ten_failures_are_kept_short_and_masked(tmp_path, monkeypatch):
    async with Runtime([leak], config={"state": str(tmp_path)}) as runtime:
        package, schema = runtime.packages[0], runtime.describe("leak").spec.settings_schema
        assert package.settings.missing(schema) == ["key"]
        monkeypatch.setenv(f"SKILL_{package.name.upper()}_KEY", "hunter2-secret")
        assert package.settings.missing(schema) == []
        ids = [(await runtime.run("leak", {}, caller="ann")).call_id for _ in range(12)]
        past = runtime.activity()[0]["past"]
    assert ([failure["call_id"] for failure in past["failures"]], past["callers"]) == (ids[2:], {"ann": 12})
    message = past["failures"][0]["message"]
    assert "was refused" in message and "hunter2" not in message and len(message) == 500
