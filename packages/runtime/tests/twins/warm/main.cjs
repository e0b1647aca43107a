// The sample package as a warm command.
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");

const socket = new (require("node:net").Socket)({ fd: Number(process.env.AGENT_SKILLS_FD) });
const send = (frame) => socket.write(JSON.stringify(frame) + "\n");
const touch = (folder, name) => fs.appendFileSync(`${folder}/${name}`, "x");
const running = new Map();
let hello;

async function wait({ text }, call) {
  touch(text, "started");
  while (!call.cancelled && !fs.existsSync(`${text}/go`)) await sleep(2);
  touch(text, "stopped");
  return { text: "done" };
}

const skills = {
  echo: ({ text }) => ({ text }),
  hang: wait,
  block: wait,
  fail({ text }) {
    if (text === "output") return { text: 5 };
    if (text === "mapped") throw { kind: "not_found", message: "gone" };
    if (text === "declared") throw { kind: "rejected", message: "no", retry_after: 3, applied: false };
    throw new Error(text);
  },
  async count({ text, count }, call) {
    for (let n = 0; n < count; n++) {
      send({ type: "progress", id: call.id, done: n + 1, total: count });
      await call.give({ text: String(n) });
    }
    if (text) throw { kind: "unavailable", message: text };
  },
  async endless({ text }, call) {
    while (!call.cancelled) await call.give({ text: "more" });
    touch(text, "stopped");
  },
  repeat({ file, times }, call) {
    const bytes = file.path ? fs.readFileSync(file.path) : Buffer.from(file.base64, "base64");
    const ref = call.call_id;
    fs.writeFileSync(`${hello.folder}/${ref}`, Buffer.alloc(bytes.length * times, bytes));
    return { file: { name: file.name, ref }, folder: `${hello.folder}/${ref}` };
  },
  login({ text }, { call_id, skill }) {
    const { user, token } = hello.settings;
    send({ type: "log", level: 30, message: `using ${token}`, fields: { call_id, skill } });
    if (text) throw { kind: "upstream_auth", message: `${token} was refused` };
    return { text: `${user}:${[...token].reverse().join("")}` };
  },
  append({ text }, { mode }) {
    if (mode === "preview") return { text: "would write" };
    fs.appendFileSync(text, "x");
    return { text: "written" };
  },
};

async function answer(call) {
  const { id } = call;
  call.give = (data) => new Promise((resume) => ((call.resume = resume), send({ type: "item", id, data })));
  running.set(id, call);
  try {
    const data = await skills[call.skill](call.arguments, call);
    send(call.cancelled ? { type: "cancelled", id } : { type: "result", id, data });
  } catch (error) {
    send({ type: "error", id, error: error.kind ? error : { kind: "internal", message: "failed unexpectedly" } });
  }
  running.delete(id);
}

require("node:readline")
  .createInterface({ input: socket })
  .on("line", (line) => {
    const frame = JSON.parse(line);
    const call = running.get(frame.id);
    if (frame.type === "hello") (hello = frame), send({ type: "ready", protocol: 1 });
    if (frame.type === "ping") send({ type: "pong" });
    if (frame.type === "call") answer(frame);
    if (frame.type === "cancel" && call) call.cancelled = true;
    call?.resume?.();
  })
  .on("error", () => process.exit())
  .on("close", () => process.exit());
