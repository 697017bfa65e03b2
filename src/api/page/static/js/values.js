// A JSON value, shown as what it is: a figure, a sentence, a list, a table or labelled parts.

import { h, scroller } from "./dom.js";
import { asText, isNested, isNumber } from "./json.js";
import { csvButton, tableView } from "./table.js";
import { clip, count } from "./words.js";

const MOST_ITEMS = 200;
const MOST_CHARS = 100_000;
const DEEPEST = 3;
const SHORT_TEXT = 40;

/** `columns` is the order of a table's columns, which parsing loses when their names are numbers. */
export function valueView(value, name, columns = []) {
  if (isNested(value)) return nested(value, name, columns, 0);
  if (isNumber(value)) return h("p.figure", grouped(asText(value)));
  if (typeof value === "boolean") return h("p.figure", value ? "Yes" : "No");
  const text = asText(value) || "(empty)";
  return h(text.length <= SHORT_TEXT && !text.includes("\n") ? "p.figure" : "p.prose", clip(text, MOST_CHARS));
}

export const textView = (text, name) => scroller(name, h("pre", clip(text, MOST_CHARS)));

/** Thousands are set apart by space alone, so a copied figure is exact and a postcode gains no comma. */
function grouped(text) {
  const found = /^(-?\d{5,})(\.\d+)?$/.exec(text);
  return found ? [found[1].split(/(?<=\d)(?=(?:\d{3})+$)/).map((digits) => h("span.digits", digits)), found[2]] : text;
}

function nested(value, name, order, depth) {
  const entries = Object.entries(value);
  if (!entries.length) return h("p.prose", Array.isArray(value) ? "(an empty list)" : "(empty)");
  if (depth > DEEPEST) return textView(JSON.stringify(value, null, 2), name);
  if (Array.isArray(value) && value.every(isRow)) return rowsView(value, name, order);

  const part = (item, key) => (isNested(item) ? nested(item, key, [], depth + 1) : clip(asText(item), MOST_CHARS));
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

function rowsView(records, name, order) {
  const keys = new Set(records.flatMap(Object.keys));
  const columns = [...new Set([...order.filter((column) => keys.has(column)), ...keys])];
  const rows = records.map((record) =>
    columns.map((column) => (Object.hasOwn(record, column) ? record[column] : null)),
  );
  return tableView({ columns, rows, total_rows: rows.length }, name, csvButton(columns, rows, name));
}
