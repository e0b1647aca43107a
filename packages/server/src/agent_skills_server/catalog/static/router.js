// Which page a link means, and the links that pages make.

// Pattern, module in pages/, section of the masthead.
const ROUTES = [
  [/^\/$/, "browse", "Browse"],
  [/^\/skills\/(?<name>[^/]+)(?:\/(?<tab>try|health))?$/, "skill", "Browse"],
  [/^\/health(?:\/(?<name>[^/]+))?$/, "health", "Health"],
  [/^\/graph$/, "graph", "Graph"],
  [/^\/runs$/, "runs", "Runs"],
  [/^\/runs\/(?<id>[^/]+)$/, "run", "Runs"],
];

/** `{page, section, params, query}`, or null for a link that means no page. `query` is a URLSearchParams. */
export function resolve(hash) {
  const [, path, search] = /^#?([^?]*)\??(.*)$/s.exec(hash);
  for (const [pattern, page, section] of ROUTES) {
    const match = pattern.exec(path || "/");
    if (!match) continue;
    const given = Object.entries(match.groups ?? {}).filter(([, value]) => value);
    try {
      const params = Object.fromEntries(given.map(([name, value]) => [name, decodeURIComponent(value)]));
      return { page, section, params, query: new URLSearchParams(search) };
    } catch {
      return null; // A percent sign that encodes nothing.
    }
  }
  return null;
}

export function skillLink(name, tab) {
  return `#/skills/${encodeURIComponent(name).replace("%40", "@")}${tab ? `/${tab}` : ""}`;
}

export function browseLink(filters) {
  const query = String(new URLSearchParams(Object.entries(filters).filter(([, value]) => value)));
  return query ? `#/?${query}` : "#/";
}
