import shutil
from pathlib import Path

import pytest
from agent_skills_runtime import Runtime


@pytest.mark.skipif(not shutil.which("perl"), reason="perl is not installed")
async def test_a_bad_edit_of_a_one_shot_fails_its_health_check_and_the_old_one_stays():
    shutil.copytree(Path(__file__).parents[3] / "examples/commands/word_count", "words")
    async with Runtime([], config={"package": {"words": {"command": "words"}}}) as runtime:
        assert await runtime.diagnose() == []
        Path("words/main.pl").write_text("sub {{{")
        assert "health check" in str(await runtime.reload())
        assert await runtime.call("count_words", {"text": "a b"}) == {"words": 2}
