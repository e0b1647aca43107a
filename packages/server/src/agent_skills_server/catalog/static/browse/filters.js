// Which skills a search and the filters leave, and in what order.

const WEEK = 7 * 86400;

export const errorRate = (skill) => (skill.calls ? skill.errors / skill.calls : 0);
export const isFailing = (skill) => errorRate(skill) >= 0.05;

/** The values of `show` in the link. */
export const VIEWS = new Map([
  ["", { label: "All", keeps: () => true }],
  ["recent", {
    label: "Recently updated",
    rule: "updated in the last 7 days",
    keeps: (skill) => skill.updated > Date.now() / 1000 - WEEK,
    rank: (skill) => skill.updated,
  }],
  ["errors", { label: "High error rate", rule: "with 5% or more of calls failing", keeps: isFailing, rank: errorRate }],
  ["unused", { label: "Unused", rule: "with no call since the server started", keeps: (skill) => !skill.calls }],
  ["deprecated", { label: "Deprecated", keeps: (skill) => Boolean(skill.deprecated) }],
]);

/** The filters that pick one value, each with the values that a skill has. */
export const FACETS = {
  tag: (skill) => skill.tags,
  effect: (skill) => [skill.effect],
  package: (skill) => [skill.package],
};

const words = (text) => text.toLowerCase().split(/[\s_.-]+/).filter(Boolean);

/** Skills whose name holds every word of `query` come first, then those that the server `found`, in its order. */
export function search(skills, query, found) {
  const wanted = words(query);
  const phrase = wanted.join(" ");
  const places = new Map(found.map((name, index) => [name, index]));

  function tier(skill) {
    const name = words(skill.name).join(" ");
    if (name === phrase) return 0;
    if (name.startsWith(phrase)) return 1;
    if (wanted.every((word) => name.includes(word))) return 2;
    return places.has(skill.name) ? 3 : null;
  }

  return skills
    .map((skill) => ({ skill, tier: tier(skill), place: places.get(skill.name) ?? found.length }))
    .filter((match) => match.tier !== null)
    .sort((a, b) => a.tier - b.tier || a.place - b.place)
    .map((match) => match.skill);
}

export function withFacets(skills, filters) {
  const chosen = Object.entries(FACETS).filter(([name]) => filters[name]);
  return skills.filter((skill) => chosen.every(([name, values]) => values(skill).includes(filters[name])));
}

export function inView(skills, { keeps, rank }) {
  const kept = skills.filter(keeps);
  return rank ? kept.sort((a, b) => rank(b) - rank(a)) : kept;
}
