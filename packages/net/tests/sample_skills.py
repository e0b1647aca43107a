from agent_skills_core import Effect, Input, Output, skill
from agent_skills_net import Http, check


class Steps(Input):
    url: str
    methods: tuple[str, ...] = ("GET",)
    chosen: bool = False


class Text(Output):
    text: str


@skill(effect=Effect.WRITE)
async def visit(steps: Steps, *, http: Http) -> Text:
    """Send one request after another."""
    for method in steps.methods:
        reply = check(await http.request(method, steps.url, extensions={"chosen_by_caller": steps.chosen}))
    return Text(text=reply.text)
