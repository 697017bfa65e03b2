// A JSON value, shown as what it is: a figure, a sentence, a list, a table or labelled parts.

import { h, scroller } from "./dom.js";
import { figureView } from "./figures.js";
import { asText, isNested, isNumber } from "./json.js";
import { csvButton, tableView } from "./table.js";
import { clip, count } from "./words.js";

const MOST_ITEMS = 200;
const MOST_CHARS = 100_000;
const DEEPEST = 3;
const SHORT_TEXT = 40;

/**
 * `how` has `exact`, `units` by column, and `columns`: the order of a table's columns, which parsing loses when their
 * names are numbers.
 */
export function valueView(value, name, how = { exact: true }) {
  if (isNested(value)) return nested(value, name, how, 0);
  if (isNumber(value)) return figureView(value, how);
  if (typeof value === "boolean") return h("p.figure", value ? "Yes" : "No");
  const text = asText(value) || "(empty)";
  return h(text.length <= SHORT_TEXT && !text.includes("\n") ? "p.figure" : "p.prose", clip(text, MOST_CHARS));
}

export const textView = (text, name) => scroller(name, h("pre", clip(text, MOST_CHARS)));

function nested(value, name, how, depth) {
  const entries = Object.entries(value);
  if (!entries.length) return h("p.prose", Array.isArray(value) ? "(an empty list)" : "(empty)");
  if (depth > DEEPEST) return textView(JSON.stringify(value, null, 2), name);
  if (Array.isArray(value) && value.every(isRow)) return rowsView(value, name, how);

  const part = (item, key) => {
    if (isNested(item)) return nested(item, key, how, depth + 1);
    if (isNumber(item))
      return figureView(item, { ...how, unit: new Map(Object.entries(how.units ?? {})).get(key) ?? how.unit });
    return clip(asText(item), MOST_CHARS);
  };
  const shown = entries.slice(0, MOST_ITEMS);
  return [
    Array.isArray(value)
      ? h(
          "ol.items",
          shown.map(([, item]) => h("li", part(item, name))),
        )
      : h(
          "dl.parts",
          shown.map(([key, item]) => [h("dt", key), h("dd", part(item, key))]),
        ),
    entries.length > MOST_ITEMS &&
      h("p.quiet", `The first ${MOST_ITEMS} of ${count(entries.length, "item")}. Copy JSON gives them all.`),
  ];
}

const isRow = (item) => isNested(item) && !Array.isArray(item) && !Object.values(item).some(isNested);

function rowsView(records, name, how) {
  const keys = new Set(records.flatMap(Object.keys));
  const columns = [...new Set([...(how.columns ?? []).filter((column) => keys.has(column)), ...keys])];
  const rows = records.map((record) =>
    columns.map((column) => (Object.hasOwn(record, column) ? record[column] : null)),
  );
  return tableView({ columns, rows, total_rows: rows.length }, name, csvButton(columns, rows, name), how);
}
