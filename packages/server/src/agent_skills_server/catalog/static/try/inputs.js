// The controls for single values. Each is {element, input, read()}: `read` gives undefined for "not set", and throws
// an error for a person to read if what was typed is no value.
import { request } from "../api.js";
import { h } from "../dom.js";
import { parse, plain, pretty } from "./json.js";
import { choicesOf, isSecret } from "./shapes.js";
import { bytes } from "./value.js";

const LONG_NAME = /(^|_)(body|content|text|description|message|html|markdown|sql|prompt|notes?)$/i;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
const AS_TYPED = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
const SAMPLES = { date: "2030-12-31", "date-time": "2030-12-31T09:00:00Z", time: "09:00:00", uri: "https://" };

export const button = (text, onclick, attrs = {}) => h("button", { type: "button", class: "button", onclick, ...attrs }, text);

/** A listener that ignores the second half of a double click, which may land on a button that has just come into view. */
export const meant = (listener) => (event) => event.detail < 2 && listener();

export function textInput(shape, { value, name, blankIsText }) {
  const long = shape.maxLength > 255 || (!shape.maxLength && (LONG_NAME.test(name) || shape.contentMediaType));
  // Even short text gets a text area, since an input would drop the line breaks of what is pasted.
  const input = isSecret(shape)
    ? h("input", { ...AS_TYPED, type: "password", autocomplete: "new-password" })
    : h("textarea", { ...AS_TYPED, rows: long ? 4 : 1, class: long ? "try-long" : "try-line", placeholder: SAMPLES[shape.format] ?? "" });
  input.addEventListener("keydown", (event) => {
    if (long || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    input.form.requestSubmit();
  });
  input.value = value ?? "";
  const shown = input.value; // The browser changes line ends, so an untouched value is sent as it was given.
  const read = () => (input.value === shown && value !== undefined ? value : input.value || (blankIsText ? "" : undefined));
  return { element: input, input, read };
}

export function numberInput(shape, { value }) {
  const input = h("input", { ...AS_TYPED, type: "text", class: "try-number" });
  input.value = plain(value) ?? "";
  function read() {
    const text = input.value.trim().replace(/^\+(?=[\d.])/, "").replace(/^(-?)\./, "$10.").replace(/^(-?)0+(?=\d)/, "$1");
    if (!text) return undefined;
    if (NUMBER.test(text)) return parse(text);
    throw new Error(shape.type === "integer" ? "Enter a whole number, such as 1200." : "Enter a number, such as 1200.5.");
  }
  return { element: input, input, read };
}

/** A menu whose value is a position in `names`, or "" for none. */
export function menu(names, chosen, blank) {
  const input = h("select", {}, h("option", { value: "" }, blank), ...names.map((name, at) => h("option", { value: String(at) }, name)));
  input.value = chosen < 0 ? "" : String(chosen);
  return input;
}

export function choiceInput(shape, { value, required }) {
  const choices = choicesOf(shape);
  const only = required && choices.length === 1;
  const chosen = only ? 0 : choices.findIndex((choice) => JSON.stringify(choice) === JSON.stringify(value));
  const input = menu(choices.map((choice) => plain(choice) || '""'), chosen, required ? "Choose…" : "Not set");
  return { element: input, input, read: () => choices[input.value] };
}

export function jsonInput(_, { value }) {
  const input = h("textarea", { ...AS_TYPED, rows: 2, class: "mono try-json", placeholder: 'JSON, such as "text", 12 or {"a": true}' });
  input.value = pretty(value) ?? "";
  function read() {
    try {
      return input.value.trim() ? parse(input.value.trim()) : undefined;
    } catch (error) {
      throw new Error(`This is not JSON: ${error.message}`);
    }
  }
  return { element: input, input, read };
}

/** A file is uploaded as soon as it is chosen, and the argument is its reference. */
export function fileInput(_, { value, name, form }) {
  let upload, fault;
  const input = h("input", { type: "file", onchange: () => form.uploads.push(choose(input.files[0])) });
  const status = h("span", { class: "muted", role: "status" });
  const remove = button("Remove", () => (choose(), input.focus()), { "aria-label": `Remove the file of ${name}` });
  function show(text) {
    status.textContent = text;
    remove.hidden = !text;
  }
  async function choose(file) {
    upload?.abort();
    const { signal } = (upload = new AbortController());
    value = fault = undefined;
    show(file ? `Uploading ${file.name}…` : "");
    if (!file) return void (input.value = "");
    try {
      const options = { method: "POST", body: file, headers: { "content-type": "application/octet-stream" } };
      const reply = await request(`/v1/files?name=${encodeURIComponent(file.name)}`, { ...options, signal: AbortSignal.any([signal, form.signal]) });
      const stored = await reply.json();
      if (!reply.ok) throw new Error(stored.error.message);
      value = stored;
      show(`${stored.name}, ${bytes(stored.size)}, uploaded`);
    } catch (error) {
      if (signal.aborted) return;
      fault = new Error(`${file.name} was not uploaded: ${error.message}`);
      input.value = "";
      show(fault.message);
    }
  }
  function read() {
    if (fault) throw fault;
    return value;
  }
  show(value ? `Using ${plain(value.name ?? value.path ?? value.ref ?? "the given file")}` : "");
  return { element: h("div", { class: "try-file" }, input, status, remove), input, read };
}
