// Building elements. Strings become text nodes, and nothing on the page is ever parsed as markup.

export const byId = (id) => document.getElementById(id);

/** `h("p.quiet", {id: "a"}, "text", child)`. The attributes are optional, and `onclick` and its like are listeners. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, content);
}

/** Replace an element's children. Lists are flattened, and null, undefined and false are left out. */
export function fill(element, ...content) {
  element.replaceChildren();
  for (const child of content.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

/** A disclosure whose content is built when it opens, and again at each opening while `isStale()`. */
export function disclosure(selector, summary, build, isStale = () => false) {
  const body = h("div");
  const details = h(`details${selector}`, h("summary", summary), body);
  details.addEventListener("toggle", () => {
    if (details.open && (!body.hasChildNodes() || isStale())) fill(body, build());
  });
  return details;
}

/** A labelled control, which is the label's `control`. */
export const field = (label, control) => h("label.field", h("span", label), control);

/** `choices` has the words for each value. */
export const select = (choices, chosen) =>
  h(
    "select",
    Object.entries(choices).map(([value, words]) => h("option", { value, selected: value === chosen }, words)),
  );

/** A box that may scroll, which the keyboard must be able to reach. */
export const scroller = (label, content) =>
  h("div.scroller", { tabindex: 0, role: "group", "aria-label": label }, content);
