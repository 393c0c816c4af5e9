// Combines two sets of changes to the same settings.

import { isRecord } from "./draft.js";

const KEYS = { tasks: "task_key", parameters: "name", environments: "environment_key" };

function same(one, other) {
  const sorted = (_, value) => (isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value);
  return JSON.stringify(one, sorted) === JSON.stringify(other, sorted);
}

/** Where both changed a value, `mine` stays, and the place is listed in `clashes`. */
export function merge(base, mine, theirs) {
  const clashes = [];

  function entries(sides, path) {
    const names = new Set([...sides[1].keys(), ...sides[2].keys()]);
    const merged = [...names].map((name) => [name, value(sides.map((side) => side.get(name)), [...path, name])]);
    return merged.filter(([, each]) => each !== undefined);
  }

  function value(sides, path) {
    const [before, own, other] = sides;
    if (same(before, own)) return other;
    if (same(before, other) || same(own, other)) return own;
    if (isRecord(own) && isRecord(other)) return Object.fromEntries(entries(sides.map((side) => new Map(Object.entries(side ?? {}))), path));
    const key = path.length === 1 && KEYS[path[0]];
    if (key) {
      const byKey = sides.map((side = []) => new Map(side.map((each) => [each[key], each])));
      if (byKey[1].size === (own?.length ?? 0)) return entries(byKey, path).map(([, each]) => each);
    }
    clashes.push({ path, theirs: other });
    return own;
  }

  return { settings: value([base, mine, theirs], []), clashes };
}
