// Builds elements. Strings always become text, never markup.

/** Children may be nested arrays; null, undefined and false are left out. */
export function nodes(...children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}

function fill(element, attrs, children) {
  for (const [name, value] of Object.entries(attrs ?? {})) {
    if (value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2).toLowerCase(), value);
    else if (typeof value !== "boolean" || name.startsWith("aria-")) element.setAttribute(name, value);
    else element.toggleAttribute(name, value);
  }
  for (const child of nodes(children)) element.append(child);
  return element;
}

export function h(tag, attrs, ...children) {
  return fill(document.createElement(tag), attrs, children);
}

export function svg(tag, attrs, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attrs, children);
}
