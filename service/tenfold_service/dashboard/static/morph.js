// Makes an element match a fresh copy by changing only what differs, so that the focus, a click
// under way, selected text, open details and scrolling all survive.

const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;

// Without an id, a link or a form is known by where it leads, so none turns into another in use.
function childrenByKey(parent) {
  const seen = new Map();
  return new Map(
    [...parent.childNodes].map((node) => {
      const marks = ["href", "action", "name"].map((name) => node.getAttribute?.(name));
      const kind = JSON.stringify([node.nodeName, node.getAttribute?.("id") ?? marks]);
      seen.set(kind, (seen.get(kind) ?? 0) + 1);
      return [kind + seen.get(kind), node];
    }),
  );
}

function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

// Moving an element takes the focus from it, so where that will do, what is before it moves.
function canStay(node, next) {
  if (!isElement(node)) return false;
  const matters = node.id || node.contains(document.activeElement);
  while (next && next !== node && (matters || !isElement(next))) next = next.nextSibling;
  return next === node;
}

export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!isElement(old)) return void (old.nodeValue = fresh.nodeValue);
  copyAttributes(old, fresh);
  const present = childrenByKey(old);
  const wanted = childrenByKey(fresh);
  // A row that came or went would slide another row's button under the pointer.
  if (old.matches(".rows:has(button:hover)")) {
    for (const [key, node] of present) if (wanted.has(key)) morph(node, wanted.get(key));
    return;
  }
  for (const [key, node] of present) if (!wanted.has(key)) node.remove();
  let next = old.firstChild;
  for (const [key, node] of wanted) {
    const kept = present.get(key);
    if (kept) morph(kept, node);
    if (kept && canStay(kept, next)) next = kept;
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? node, next);
  }
}
