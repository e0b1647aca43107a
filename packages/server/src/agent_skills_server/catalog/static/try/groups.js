// The controls that hold other fields: objects, maps, lists and unions. `blame(fault)` hands a fault such as
// `.to[0].name: too short` to the child that it names, and says whether there was one.
import { h } from "../dom.js";
import { control, field } from "./fields.js";
import { button, menu } from "./inputs.js";
import { own, plain } from "./json.js";
import { bestShape, childOf, nameOf, tagsOf } from "./shapes.js";

const focusIn = (element) => element.querySelector(":is(input, textarea, select, button):not(.try-head *)")?.focus();
const below = ({ form, depth }, more) => ({ form, depth: depth + 1, ...more });
const namesPlace = (fault, place) => fault.startsWith(place) && /^(\.|\[|: )/.test(fault.slice(place.length));

/** `children` are [place, field]. A key may hold dots, so the longest place wins. */
function handDown(fault, children) {
  const [found] = children.filter(([place]) => namesPlace(fault, place)).sort(([a], [b]) => b.length - a.length);
  return found?.[1].blame(fault.slice(found[0].length));
}

/** Rows that a person adds and removes. `make(at, given, remove)` gives one, which has `element` and `number(at)`. */
function rowsOf(noun, owner, initial, make) {
  const rows = [];
  const holder = h("div", { class: "try-nest" });
  const add = button(`Add ${noun}`, () => focusIn(append().element), { "aria-label": `Add ${noun} to ${owner}` });
  function append(given) {
    const remove = button("Remove", () => {
      rows.splice(rows.indexOf(row), 1);
      row.element.remove();
      rows.forEach((each, at) => each.number(at));
      add.focus();
    }, { class: "try-link" });
    const row = make(rows.length, given, remove);
    row.number(rows.length);
    rows.push(row);
    holder.append(row.element);
    return row;
  }
  initial.forEach((given) => append(given));
  return { rows, element: h("div", { class: "try-rows" }, holder, add) };
}

function rename(item, name, remove) {
  item.label.textContent = name;
  remove.setAttribute("aria-label", `Remove ${name}`);
}

export function listGroup(shape, spot) {
  const initial = spot.value ?? (spot.required ? (shape.prefixItems ?? []).map(() => undefined) : []);
  const { rows, element } = rowsOf("item", spot.name, initial, (at, value, remove) => {
    const nameAt = (position) => `${spot.name} ${position + 1}`;
    const item = field(childOf(shape, at) ?? {}, below(spot, { name: nameAt(at), value, required: true, blankIsText: true, actions: [remove] }));
    return { ...item, number: (position) => rename(item, nameAt(position), remove) };
  });
  return {
    element,
    read: () => (rows.length || spot.required || spot.value ? rows.map((row) => row.read()) : undefined),
    blame: (fault) => handDown(fault, rows.map((row, at) => [`[${at}]`, row])),
  };
}

function entryRows(shape, spot, initial) {
  return rowsOf("entry", spot.name, initial, (at, [name, value] = [], remove) => {
    const part = (word, more) => below(spot, { name: `${spot.name} ${word} ${at + 1}`, required: true, ...more });
    const key = field({ type: "string" }, part("key", { value: name, actions: [] }));
    const item = field(childOf(shape, name ?? "") || {}, part("value", { value, blankIsText: true, actions: [remove] }));
    function number(position) {
      key.label.textContent = `${spot.name} key ${position + 1}`;
      rename(item, `${spot.name} value ${position + 1}`, remove);
    }
    return { key, item, number, element: h("div", { class: "try-entry" }, key.element, item.element) };
  });
}

/** An object's own fields, then entries under any other key: those of a map, or unknown ones that came from JSON. */
export function objectGroup(shape, spot) {
  const tags = spot.tagged ? tagsOf(shape) : [];
  const known = Object.entries(shape.properties ?? {})
    .filter(([key]) => !tags.some(([tag]) => tag === key))
    .map(([name, node]) => [name, field(node, below(spot, { name, value: own(spot.value, name), required: shape.required?.includes(name) }))]);
  const others = Object.entries(spot.value ?? {}).filter(([key]) => !own(shape.properties, key));
  const open = shape.additionalProperties ?? !shape.properties;
  const entries = open || shape.patternProperties || others.length ? entryRows(shape, spot, others) : undefined;
  const element = h("div", { class: known.length && spot.depth ? "try-nest" : "try-fields" }, ...known.map(([, each]) => each.element));
  if (entries) element.append(entries.element);
  let sent = known;
  function read() {
    const value = new Map([...tags, ...known.map(([key, each]) => [key, each.read()])]);
    sent = [...known];
    for (const { key, item } of entries?.rows ?? []) {
      const name = key.read();
      if (name !== undefined && value.has(name)) key.blame("This key is used twice.");
      value.set(name, item.read());
      sent.push([name ?? "", item]);
    }
    const given = [...value].filter(([, child]) => child !== undefined);
    return given.length || spot.required || spot.value ? Object.fromEntries(given) : undefined;
  }
  return { element, read, blame: (fault) => handDown(fault, sent.map(([key, each]) => [`.${key.slice(0, 64)}`, each])) };
}

/** A place whose control comes and goes. Nothing is made before it is asked for, so a schema may hold itself. */
function slot() {
  const holder = h("div", { class: "try-slot" });
  return {
    holder,
    held: undefined,
    put(held) {
      this.held = held;
      holder.replaceChildren(...(held ? [held.element] : []));
    },
  };
}

export function optionalGroup(shape, spot) {
  const place = slot();
  const toggle = button("", () => {
    show(!place.held);
    focusIn(place.holder);
  });
  function show(present, value) {
    place.put(present ? objectGroup(shape, { ...spot, value, required: true }) : undefined);
    toggle.textContent = `${present ? "Remove" : "Add"} ${spot.name}`;
  }
  show(spot.value !== undefined, spot.value);
  return {
    element: h("div", { class: "try-rows" }, place.holder, toggle),
    read: () => place.held?.read(),
    blame: (fault) => place.held?.blame(fault),
  };
}

export function unionGroup(shapes, spot) {
  const place = slot();
  const made = new Map(); // What was typed under one choice is still there on coming back to it.
  const input = menu(shapes.map(nameOf), spot.value === undefined ? -1 : bestShape(shapes, spot.value), spot.required ? "Choose…" : "Not set");
  function show(value) {
    const shape = shapes[input.value];
    if (shape && !made.has(shape)) made.set(shape, control(shape, { ...spot, value, required: true, tagged: true }));
    place.put(made.get(shape));
    place.held?.input?.setAttribute("aria-label", `${spot.name} as ${nameOf(shape)}`);
  }
  input.addEventListener("change", () => show());
  show(spot.value);
  function read() {
    const value = place.held?.read();
    if (place.held && value === undefined) throw new Error("Give a value for this choice.");
    return value;
  }
  // The server puts the member's tag or title into the place, and complains for every member of a union without tags.
  function blame(fault) {
    const step = (shape) => [...tagsOf(shape).map(([, tag]) => plain(tag)), shape.title].map((name) => `.${name}`).find((name) => namesPlace(fault, name));
    const chosen = step(shapes[input.value] ?? {});
    return place.held?.blame?.(fault.slice(chosen?.length)) || (!chosen && shapes.some(step));
  }
  return { element: h("div", { class: "try-fields" }, input, place.holder), input, read, blame };
}
