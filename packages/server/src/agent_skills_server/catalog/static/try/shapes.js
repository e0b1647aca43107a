// Reads a JSON Schema as the plain shapes that a value may take.
import { mapChildren, own, plain, typeOf } from "./json.js";

const DEEPEST = 32;

/** The shapes that `node` is a choice of, with references followed. `{}` stands for any value. */
export function shapesOf(node, root, depth = 0) {
  if (typeOf(node) !== "object" || depth > DEEPEST) return [{}];
  const { $ref, anyOf, oneOf, allOf, ...rest } = node;
  const within = (inner) => shapesOf(inner, root, depth + 1).map((shape) => ({ ...shape, ...rest }));
  if ($ref) {
    const steps = $ref.split("/").slice(1);
    return within(steps.reduce((at, step) => own(at, step.replaceAll("~1", "/").replaceAll("~0", "~")), root));
  }
  if (allOf && !rest.properties) return allOf.length === 1 ? within(allOf[0]) : [{}];
  if ((anyOf || oneOf) && !rest.properties) return (anyOf ?? oneOf).flatMap(within);
  if (Array.isArray(rest.type)) return rest.type.map((type) => ({ ...rest, type }));
  return [rest.properties ? { type: "object", ...rest } : rest];
}

/** The few values that a shape allows, if it lists them. */
export function choicesOf(shape) {
  if ("const" in shape) return [shape.const];
  return shape.enum ?? (shape.type === "boolean" ? [true, false] : undefined);
}

/** The fields with a single value, which tell the members of a union apart. */
export const tagsOf = (shape) =>
  Object.entries(shape.properties ?? {}).flatMap(([key, node]) => (own(node, "const") === undefined ? [] : [[key, node.const]]));

/** Whether a control for this shape can hold the value. Its limits are the server's to check. */
export function fits(shape, value) {
  const choices = choicesOf(shape);
  if (choices) return choices.some((choice) => JSON.stringify(choice) === JSON.stringify(value));
  if (shape.type && shape.type.replace("integer", "number") !== typeOf(value)) return false;
  return tagsOf(shape).every(([key, tag]) => own(value, key) === undefined || plain(value[key]) === plain(tag));
}

/** The position of the shape that suits a value best, or -1. */
export function bestShape(shapes, value) {
  const knows = ({ properties }) => !properties || Object.keys(value).every((key) => Object.hasOwn(properties, key));
  const exact = shapes.findIndex((shape) => fits(shape, value) && knows(shape));
  return exact >= 0 ? exact : shapes.findIndex((shape) => fits(shape, value));
}

/** The schema of a list's item or an object's field. */
export function childOf(shape, key) {
  if (typeof key === "number") return shape.prefixItems?.[key] ?? shape.items;
  return own(shape.properties, key) ?? Object.values(shape.patternProperties ?? {})[0] ?? shape.additionalProperties;
}

export const isSecret = (shape) => shape.format === "password" || shape.writeOnly === true;

const WORDS = { string: "Text", integer: "Whole number", number: "Number", boolean: "True or false", array: "List", object: "Object" };

/** What a person calls this member of a union. */
export function nameOf(shape) {
  const [tag] = tagsOf(shape);
  if (tag) return plain(tag[1]);
  if (shape["x-file"]) return "File";
  return shape.title ?? shape.enum?.map(plain).join(", ") ?? plain(shape.const) ?? shape.format ?? WORDS[shape.type] ?? "JSON";
}

const LIMITS = {
  format: "Format:", minimum: "At least", exclusiveMinimum: "More than", maximum: "At most", exclusiveMaximum: "Less than",
  minLength: "Shortest length:", maxLength: "Longest length:", minItems: "Fewest items:", maxItems: "Most items:", pattern: "Pattern:",
};

/** A shape's limits and default, in words. */
export function limitsOf(shape) {
  if (isSecret(shape)) return "";
  const words = Object.entries(LIMITS).flatMap(([key, word]) => (key in shape ? [`${word} ${plain(shape[key])}`] : []));
  if (shape.default != null) words.push(`Default: ${JSON.stringify(shape.default)}`);
  return words.join(" · ");
}

/** Swaps the secrets among arguments for stand-ins that may be shown, and back. */
export function secretKeeper(root) {
  const kept = new Map();
  function hide(value, nodes = [root]) {
    const shapes = nodes.flatMap((node) => shapesOf(node, root));
    if (typeof value !== "string" || !shapes.some(isSecret)) {
      const fitting = shapes.filter((shape) => shape.type && fits(shape, value));
      return mapChildren(value, (child, key) => hide(child, fitting.map((shape) => childOf(shape, key))));
    }
    const standIn = [...kept].find(([, secret]) => secret === value)?.[0] ?? `•••••• (secret ${kept.size + 1})`;
    kept.set(standIn, value);
    return standIn;
  }
  const restore = (value) => kept.get(value) ?? mapChildren(value, restore);
  return { hide, restore };
}
