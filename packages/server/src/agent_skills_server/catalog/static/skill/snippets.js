// The same call, written for Python, skctl, curl and MCP.

const PLACEHOLDERS = { string: "...", integer: 0, number: 0, boolean: false, array: [] };

const quote = (text) => (/^[\w@./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** JSON in which no character is invisible or reorders the line, so that what is read is what is pasted. */
function json(value, indent) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, indent).replace(/[\u007f-\u00a0\u200b-\u200f\u2028-\u202e\u2066-\u2069\ufeff]/g, escape);
}

function python(value, indent) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "object" || JSON.isRawJSON?.(value)) return json(value); // JSON's escapes are Python's too.
  const inner = `${indent}    `;
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const items = Object.entries(value).map(([key, item]) => (open === "{" ? `${json(key)}: ` : "") + python(item, inner));
  const line = items.join(", ");
  if (line.length <= 50 && !line.includes("\n")) return open + line + close;
  return `${open}\n${items.map((item) => `${inner}${item},\n`).join("")}${indent}${close}`;
}

/** Arguments to fill in, for a skill that has no example: its required fields. */
export function outline(root, schema = root, path = []) {
  if (schema.$ref) {
    return path.includes(schema.$ref) ? {} : outline(root, root.$defs?.[schema.$ref.split("/").pop()] ?? {}, [...path, schema.$ref]);
  }
  if (schema["x-file"]) return { name: "example.txt", text: "..." };
  if ("const" in Object(schema)) return schema.const;
  if (schema.examples?.length || schema.enum) return schema.examples?.[0] ?? schema.enum[0];
  const [option] = schema.anyOf ?? schema.oneOf ?? [];
  if (option && !schema.properties) return outline(root, option, path);
  const type = [schema.type].flat()[0];
  if (type in PLACEHOLDERS) return schema.minimum ?? PLACEHOLDERS[type];
  return Object.fromEntries((schema.required ?? []).map((name) => [name, outline(root, schema.properties?.[name] ?? {}, path)]));
}

/** `ref` is `name` or `name@major`, and `origin` is the server's address. */
export function snippets(ref, input, origin) {
  const call = { name: ref.replace("@", "-v"), arguments: input };
  return {
    Python: {
      hint: "Runs in your own process, where the package is installed.",
      text: [
        "from agent_skills_runtime import BlockingRuntime",
        "",
        `arguments = ${python(input, "")}`,
        "with BlockingRuntime.discover() as runtime:",
        `    print(runtime.call(${json(ref)}, arguments))`,
      ].join("\n"),
    },
    skctl: {
      hint: "Run it in the folder that holds skills.toml.",
      text: `skctl run ${quote(ref)} --input ${quote(json(input, 2))}`,
    },
    curl: {
      hint: "Calls this server. Put your token in SKCTL_TOKEN first.",
      text: [
        `curl ${origin.includes("[") ? "--globoff " : ""}${quote(`${origin}/v1/skills/${ref}`)}`,
        '-H "Authorization: Bearer $SKCTL_TOKEN"',
        '-H "Content-Type: application/json"',
        `--data ${quote(json(input, 2))}`,
      ].join(" \\\n  "),
    },
    MCP: {
      hint: `Connect a client to ${origin}/mcp with your token as the bearer token. It then sends:`,
      text: json({ jsonrpc: "2.0", id: 1, method: "tools/call", params: call }, 2),
    },
  };
}
