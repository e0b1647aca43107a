import json
import sys

import pytest
from agent_skills_bridges import langchain_tools, openai_agents_tools, pydantic_ai_toolset
from agent_skills_core import Effect, Input, Output, skill
from agent_skills_runtime import BlockingRuntime, Runtime


class Job(Input):
    config: str
    limit: int = 10


class Done(Output):
    text: str


@skill(effect=Effect.WRITE)
async def start(job: Job) -> Done:
    """Start a job."""
    return Done(text=f"{job.config}:{job.limit}")


SCRIPT = [{"config": 1}, {"config": "a", "limit": "x"}, {"config": "a", "limit": None}]


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")


def check(seen):
    assert len(seen) == 3
    assert "config" in seen[0] and "limit" in seen[1] and "invalid_input" in seen[1]
    assert json.loads(seen[2]) == {"text": "a:10"}


def langchain_agent(toolset):
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    turns = [AIMessage("", tool_calls=[{"name": "start", "args": a, "id": f"c{i}"}]) for i, a in enumerate(SCRIPT)]
    return create_agent(Scripted(messages=iter([*turns, "done"])), tools=langchain_tools(toolset))


async def test_langchain_delivers_config_and_shows_errors_to_the_model():
    async with Runtime([start]) as runtime:
        state = await langchain_agent(runtime.toolset()).ainvoke({"messages": ["go"]})
        with pytest.raises(TypeError, match="BlockingRuntime"):
            langchain_tools(runtime.toolset())[0].invoke({"config": "a"})
    replies = [message for message in state["messages"] if message.type == "tool"]
    check([reply.content for reply in replies])
    assert [reply.status for reply in replies] == ["error", "error", "success"]


def test_langchain_runs_without_async():
    with BlockingRuntime([start]) as runtime:
        state = langchain_agent(runtime.toolset()).invoke({"messages": ["go"]})
    check([message.content for message in state["messages"] if message.type == "tool"])


async def test_pydantic_ai_lets_the_model_correct_itself():
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    turns = iter([*(ToolCallPart("start", json.dumps(arguments)) for arguments in SCRIPT), TextPart("done")])

    async def model(messages, info):
        assert "config" in info.function_tools[0].parameters_json_schema["properties"]
        return ModelResponse([next(turns)])

    with BlockingRuntime([start]) as runtime:
        result = await Agent(FunctionModel(model), toolsets=[pydantic_ai_toolset(runtime.toolset())]).run("go")
    check([part.content for m in result.all_messages() for part in m.parts if part.part_kind == "tool-return"])


async def test_openai_agents_gets_strict_tools_whose_nulls_are_defaults():
    from agents import Agent, RunConfig, Runner
    from agents.testing import ScriptedModel, assistant_message, function_call

    turns = [[function_call("start", arguments, call_id=f"c{at}")] for at, arguments in enumerate(SCRIPT)]
    async with Runtime([start]) as runtime:
        tools = openai_agents_tools(runtime.toolset())
        agent = Agent("worker", model=ScriptedModel([*turns, [assistant_message("done")]]), tools=tools)
        result = await Runner.run(agent, "go", run_config=RunConfig(tracing_disabled=True))
    assert tools[0].strict_json_schema
    check([item.output for item in result.new_items if item.type == "tool_call_output_item"])


def test_a_missing_framework_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "agents", None)
    with pytest.raises(ModuleNotFoundError, match=r"agent-skills-bridges\[openai-agents\]"):
        openai_agents_tools(None)
