// A warm skill: it starts once, and answers JSON lines on a private socket until the host hangs up.
const net = require("node:net");
const readline = require("node:readline");

const socket = new net.Socket({ fd: Number(process.env.AGENT_SKILLS_FD) });
const send = (frame) => socket.write(JSON.stringify(frame) + "\n");
let settings;

const skills = {
  make_slug({ text }) {
    const words = text.normalize("NFKC").toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
    return { text: words.join(settings.separator) };
  },
};

const handlers = {
  hello(frame) {
    settings = frame.settings;
    send({ type: "ready", protocol: 1 });
  },
  ping: () => send({ type: "pong" }),
  call({ id, skill, arguments: input }) {
    try {
      send({ type: "result", id, data: skills[skill](input) });
    } catch (error) {
      console.error(error);
      send({ type: "error", id, error: { kind: "internal", message: "failed unexpectedly" } });
    }
  },
};

readline
  .createInterface({ input: socket })
  .on("line", (line) => {
    const frame = JSON.parse(line);
    handlers[frame.type]?.(frame);
  })
  .on("error", () => process.exit())
  .on("close", () => process.exit());
