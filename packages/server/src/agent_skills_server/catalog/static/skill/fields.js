// Reads a JSON Schema as a tree of fields, with types and limits in words.

const TYPES = { string: "text", integer: "integer", number: "number", boolean: "boolean", object: "object", null: "null" };
const RECURSIVE = "Recursive: the same shape as above";
const LIMITS = {
  minimum: "At least %", exclusiveMinimum: "Above %", maximum: "At most %", exclusiveMaximum: "Below %",
  multipleOf: "A multiple of %", minLength: "Length at least %", maxLength: "Length at most %",
  minItems: "At least % in the list", maxItems: "At most % in the list", pattern: "Matches %", format: "Format: %",
};

const options = (node) => node.anyOf ?? node.oneOf ?? (Array.isArray(node.type) ? node.type.map((type) => ({ ...node, type })) : null);
const isSchema = (node) => typeof node === "object" && node !== null;

function written(limit) {
  if (Number.isSafeInteger(limit)) return limit.toLocaleString("en");
  return typeof limit === "string" ? limit : JSON.stringify(limit);
}

export class Reader {
  constructor(root) {
    this.root = root;
  }

  /** `node` with its reference and its `allOf` merged in, and the references that lead to it. */
  open(node, path) {
    if (!isSchema(node)) return { node: {}, path };
    const { $ref, allOf, ...own } = node;
    if (path.includes($ref)) return { node: { ...own, repeats: this.target($ref).title ?? $ref.split("/").pop() }, path };
    const parts = (allOf ?? []).map((part) => this.open(part, path));
    if ($ref) parts.push(this.open(this.target($ref), [...path, $ref]));
    const all = [...parts.map((part) => part.node), own];
    const merged = Object.assign({}, ...all, {
      properties: Object.fromEntries(all.flatMap((part) => Object.entries(part.properties ?? {}))),
      required: all.flatMap((part) => part.required ?? []),
    });
    return { node: merged, path: [...new Set([...path, ...parts.flatMap((part) => part.path)])] };
  }

  target(ref) {
    const keys = ref.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    return keys.reduce((node, key) => node?.[key], this.root) ?? {};
  }

  /**
   * `{type, description, notes, children}`. `children` lists functions that each read one field, so that a schema whose
   * types refer to one another costs only as much as is shown.
   */
  read(schema = this.root, outer = ["#"]) {
    const { node, path } = this.open(schema, outer);
    const shape = this.shape(node, path);
    const limits = Object.entries(LIMITS).filter(([key]) => key in node)
      .map(([key, words]) => words.replace("%", () => written(node[key])));
    return {
      children: [],
      ...shape,
      description: node.description ?? shape.description,
      default: node.default,
      notes: [...new Set([...limits, ...(shape.notes ?? []), ...(node.deprecated ? ["Deprecated"] : [])])],
    };
  }

  shape(node, path) {
    if ("repeats" in node) return { type: node.repeats || "object", notes: [RECURSIVE] };
    if (node["x-file"]) return { type: "file" };
    if ("const" in node) return { type: JSON.stringify(node.const) };
    if (node.enum) return { type: node.enum.length === 1 ? JSON.stringify(node.enum[0]) : "choice", choices: node.enum };
    const fields = Object.entries(node.properties ?? {}).map(([name, field]) => () =>
      ({ ...this.read(field, path), name, required: node.required.includes(name) }));
    if (options(node)) {
      const union = this.union(options(node), path);
      return Array.isArray(node.type) || fields.length === 0 ? union : { type: "object", children: [...fields, ...union.children] };
    }
    if (node.prefixItems) {
      const children = node.prefixItems.map((item, index) => () => ({ ...this.read(item, path), label: `Item ${index + 1}` }));
      return { type: "tuple", children };
    }
    if (node.type === "array") return this.holder("list", node.items, path);
    if (fields.length > 0) return { type: node.title ?? "object", children: fields };
    if (isSchema(node.additionalProperties)) return this.holder("map", node.additionalProperties, path);
    return { type: TYPES[node.type] ?? "any" };
  }

  holder(kind, item, path) {
    const inner = this.read(item ?? {}, path);
    const notes = inner.notes.map((note) => (note === RECURSIVE ? note : `Each: ${note[0].toLowerCase()}${note.slice(1)}`));
    return { ...inner, notes, type: `${kind} of ${inner.type.includes(" or ") ? `(${inner.type})` : inner.type}` };
  }

  union(schemas, path) {
    const all = schemas.map((schema) => this.read(schema, path));
    const type = [...new Set(all.map((option) => option.type))].join(" or ");
    const some = all.filter((option) => option.type !== "null");
    if (some.length === 1) return { ...some[0], type };
    const detailed = some.some((option) => option.children.length > 0 || option.choices || option.notes.length > 0);
    return { type, children: detailed ? some.map((option, index) => () => ({ ...option, label: index ? "or" : "Either" })) : [] };
  }
}
