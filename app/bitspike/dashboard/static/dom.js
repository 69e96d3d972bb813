// Building and updating the page. Strings only ever become text nodes, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (name === "style") Object.assign(node.style, value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(3).filter((child) => child != null && child !== false);

/** An element, from a tag with its classes, such as "a.button.quiet". */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  return fill(node, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Give a node new children, reusing the old ones so that focus, selections and clicks survive. */
export function update(parent, ...children) {
  const fresh = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const keyed = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  const focused = document.activeElement;
  fresh.forEach((node, position) => {
    const here = parent.childNodes[position] ?? null;
    const key = node.dataset?.key;
    const old = key === undefined ? here : keyed.get(key);
    const kept =
      old?.nodeName === node.nodeName && old.dataset?.key === key ? copy(node, old) : node;
    if (kept !== here) parent.insertBefore(kept, here);
  });
  while (parent.childNodes.length > fresh.length) parent.lastChild.remove();
  if (focused !== document.activeElement && parent.contains(focused)) {
    focused.focus({ preventScroll: true });
  }
}

function copy(from, to) {
  if (from instanceof Text) {
    if (to.data !== from.data) to.data = from.data;
    return to;
  }
  for (const name of to.getAttributeNames()) if (!from.hasAttribute(name)) to.removeAttribute(name);
  for (const { name, value } of from.attributes) {
    // The content security policy allows styles through the object model only.
    if (name === "style") to.style.cssText = value;
    else if (to.getAttribute(name) !== value) to.setAttribute(name, value);
  }
  Object.assign(to, { onclick: from.onclick, onchange: from.onchange });
  // Once someone has chosen an option, `selected` attributes no longer decide which one shows.
  const choice = from instanceof HTMLSelectElement ? from.value : null;
  update(to, ...from.childNodes);
  if (choice !== null && to.value !== choice) to.value = choice;
  return to;
}

export function card(title, hint, ...children) {
  const heading = el("header", {}, el("h2", {}, title), hint && el("p.hint", {}, hint));
  return el("section.card", { "aria-label": title }, heading, children);
}

/** A row of links, of which one is current. Each choice is [text, address, whether current]. */
export function choices(label, list) {
  const links = list.map(([text, href, current]) =>
    el("a", { href, "aria-current": current && "true", "data-key": text }, text),
  );
  return el("nav.choices", { "aria-label": label }, links);
}

export const badge = (kind, text = kind, title = null) => el(`span.badge.${kind}`, { title }, text);

/** Terms and their values, side by side. */
export function facts(list) {
  const fact = ([term, value]) => el("div", {}, el("dt", {}, term), el("dd", {}, value));
  return el("dl.facts", {}, list.filter(Boolean).map(fact));
}

/** `kind` adds classes, and a heading is [text, classes] or just its text. */
export function table(kind, headings, rows) {
  const heading = (text, classes = "") => el(`th${classes}`, {}, text);
  const cells = headings.map((each) => heading(...[each].flat()));
  return el(`table.list${kind}`, {}, el("thead", {}, el("tr", {}, cells)), el("tbody", {}, rows));
}

/** Make a node the only child, leaving it alone if it already is. */
export function showOnly(parent, child) {
  if (parent.firstChild !== child) parent.replaceChildren(child);
}

export const absent = (title, text) =>
  el("div.card.nothing", {}, el("h1", {}, title), el("p", {}, text));
