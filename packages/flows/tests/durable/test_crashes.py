"""Real processes that die by SIGKILL, and a real PostgreSQL."""

import asyncio
from collections import Counter


async def test_a_killed_fan_out_resumes_with_each_result_in_its_place(world):
    items = [{"text": f"i{n}", "die": n == 7} for n in range(12)]
    each = {"text": "{{ $.item.text }}", "die": "{{ $.item.die }}"}
    fan = world.step("fan", job=each, for_each="{{ $.input.items }}", concurrency=4, after=["first"])
    schema = {"type": "object", "properties": {"items": {"type": "array"}}, "required": ["items"]}
    world.flow("f", world.step("first", "look"), fan, input=schema, output={"all": "{{ $.fan }}"})
    runtime, runs = world.open()
    await runs.submit("f", {"items": items}, run_id="k")
    worker = world.worker(mortal="yes")
    await world.until(lambda: worker.poll() == -9)

    assert (await runtime.run("f", {"items": items}, idempotency_key="k")).error.kind == "conflict"
    asked = {step.key: step.question["arguments"]["text"] for step in (await runs.get("k")).steps if step.question}
    assert "fan[7]" in asked
    for key, text in asked.items():
        answer = {"action": "skip", "output": {"text": text}} if text in world.log else {}
        await runs.resume("k", key, **answer)
    texts = [item["text"] for item in items]
    assert [done["text"] for done in (await runs.wait("k")).outcome.data["all"]] == texts
    assert Counter(world.log) == Counter(["first", *texts])


async def test_machines_share_a_queue_and_outlast_a_death_and_a_database_crash(own_postgres, world):
    world.config = f'database = "{own_postgres.url()}"\n[skill.look]\nconcurrency = 2'
    last = world.step("last", job={"file": "{{ $.big.file }}"}, after=["slow"], approval=True)
    steps = world.step("big", job={"size": 2 << 20}), world.step("slow", "look", {"gate": "gate"}, after=["big"]), last
    world.flow("f", *steps, output={"got": "{{ $.last.got }}"})
    _, desk = world.open("desk")
    await desk.submit("f", {}, run_id="k")
    await desk.submit("look", world.job("held", gate="gate"), run_id="held")
    victim = world.worker("victim")
    await world.until(lambda: {"slow", "held"} <= set(world.log))
    victim.kill()

    (_, one), (_, two) = world.open("one"), world.open("two")
    await one.start()
    await two.start()
    await world.until(lambda: world.log.count("slow") == world.log.count("held") == 2)
    ids = [(await desk.submit("put", world.job(f"w{n}", gate="gate"))).id for n in range(12)]
    await world.until(lambda: "w0" in world.log)
    await asyncio.to_thread(own_postgres.stop, "immediate")
    world.open_gate()
    await asyncio.to_thread(own_postgres.start)

    assert {(await one.wait(id)).status for id in [*ids, "held"]} == {"succeeded"}
    assert (await two.wait("k")).status == "waiting"
    await desk.approve("k")
    assert (await one.wait("k")).outcome.data == {"got": 2 << 20}
    assert {text: n for text, n in Counter(world.log).items() if n > 1} == {"slow": 2, "held": 2}
    assert await desk.prune(0) == 14
