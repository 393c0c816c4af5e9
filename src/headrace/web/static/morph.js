// Makes an element like a fresh copy of it, changing only what differs, so that focus, scrolling and selection stay.
//
// Children are matched by id, or else by position. An element with `data-keep` belongs to a script or to the person
// who types in it, and is left alone.

// Scripts and people set these, and templates only give their first value.
const OWN_ATTRIBUTES = new Set(["style", "open", "aria-busy"]);

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if ((old.hasAttribute("data-keep") && fresh.hasAttribute("data-keep")) || old.isEqualNode(fresh)) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !OWN_ATTRIBUTES.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !OWN_ATTRIBUTES.has(name)) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(parent, freshParent) {
  const wanted = [...freshParent.childNodes];
  const wantedIds = new Set(wanted.map((node) => node.id).filter(Boolean));
  const byId = new Map();
  for (const child of [...parent.children]) {
    if (wantedIds.has(child.id)) byId.set(child.id, child);
    else if (child.id) child.remove();
  }
  let next = parent.firstChild;
  for (const fresh of wanted) {
    const match = fresh.id ? byId.get(fresh.id) : next && !next.id ? next : null;
    if (match?.nodeName !== fresh.nodeName) {
      parent.insertBefore(fresh, next);
      continue;
    }
    // What stands before a match goes, since moving the match would take its focus and reload its frames.
    while (next !== match && !next.id) next = removed(next);
    if (next === match) next = next.nextSibling;
    else parent.insertBefore(match, next);
    morph(match, fresh);
  }
  while (next) next = removed(next);
}

function removed(node) {
  const after = node.nextSibling;
  node.remove();
  return after;
}
