// A source: its size, what cleaning did to it, and its columns.

import { disclosure, h } from "./dom.js";
import { count } from "./words.js";

const LEVELS = { change: "Cleaned", assumption: "Assumed", warning: "Warning", fact: "Noticed" };

export function sourceView({ kind, name, source, rows, columns, notes }) {
  const types = Object.entries(columns);
  const facts = kind === "table" ? ["table ", h("code", name), rows !== null && `, ${count(rows, "row")}`] : kind;
  const columnList = () =>
    h(
      "ul.columns",
      types.map(([column, type]) => h("li", h("code", column), " ", h("span.quiet", type.toLowerCase()))),
    );
  return h(
    "div.source",
    h("p", h("strong", source), " ", h("span.quiet", facts)),
    notes.length > 0 && h("ul.cleaning", notes.map(noteView)),
    types.length > 0 && disclosure("", count(types.length, "column"), columnList),
  );
}

export function noteView({ level, text, column }) {
  return h(
    "li",
    { "data-level": level },
    h("span.quiet", `${LEVELS[level]} `),
    column && !text.includes(column) && [h("code", column), ": "],
    text,
  );
}
