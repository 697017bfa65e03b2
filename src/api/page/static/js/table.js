// A table's first rows, and the whole of it as CSV.

import { fill, h, scroller } from "./dom.js";
import { rounded } from "./figures.js";
import { asText, isNumber } from "./json.js";
import { action } from "./notices.js";
import { download } from "./saving.js";
import { clip, count, fileName } from "./words.js";

const MOST_ROWS = 200;
const MOST_COLUMNS = 60;
const MOST_CELL_CHARS = 2000;

const FIGURE = /^[+-]?[$€£]?\d[\d.,]*(e[+-]?\d+)?%?$/i;

/** Its numbers are rounded unless `exact`. `units` are by column. */
export function tableView(table, name, button, { units = {}, exact = true } = {}) {
  const { columns, rows, total_rows } = table;
  const shown = rows.slice(0, MOST_ROWS);
  const unitAt = (place) => (Object.hasOwn(units, columns[place]) ? units[columns[place]] : "");
  const place = scroller(`Table ${name}`);
  const draw = (cells) => {
    const styles = columns.slice(0, MOST_COLUMNS).map((_, at) => columnStyle(cells.map((row) => row[at])));
    const head = styles.map(({ align }, at) =>
      h("th", { scope: "col", class: align }, columns[at], unitAt(at) && h("span.quiet", ` (${unitAt(at)})`)),
    );
    const line = (row) =>
      h(
        "tr",
        styles.map((style, at) => cellView(row[at], style)),
      );
    fill(place, h("table", h("thead", h("tr", head)), h("tbody", cells.map(line))));
  };
  const short = exact ? shown : roundedRows(shown, columns.length);
  const isRounded = short.some((row, at) => row.some((cell, i) => cell !== shown[at][i] && +cell !== shown[at][i]));
  const onchange = ({ target }) => draw(target.checked ? shown : short);
  draw(short);
  const extent = [
    shown.length < total_rows ? `The first ${shown.length} of ${count(total_rows, "row")}` : count(total_rows, "row"),
    columns.length > MOST_COLUMNS && `, and the first ${MOST_COLUMNS} of ${columns.length} columns`,
  ];
  const toggle = isRounded && h("label", h("input", { type: "checkbox", onchange }), " Exact values");
  return h("div.table", place, h("p.caption", h("span", extent), toggle, button));
}

/** All the numbers of a column get as many decimals as the one that needs most. */
function roundedRows(rows, width) {
  const decimals = (cell) => (typeof cell === "number" ? (/\.(\d+)$/.exec(rounded(cell))?.[1].length ?? 0) : 0);
  const places = Array.from({ length: width }, (_, at) => Math.max(0, ...rows.map((row) => decimals(row[at]))));
  const fixed = (cell, digits) =>
    cell.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, useGrouping: false });
  return rows.map((row) =>
    row.map((cell, at) => (places[at] && typeof cell === "number" ? fixed(cell, places[at]) : cell)),
  );
}

/** A column of figures stands to the right, with its decimal points in line. */
function columnStyle(cells) {
  const texts = cells.map(cellText).filter(Boolean);
  const isFigures = texts.length > 0 && texts.every((text) => FIGURE.test(text));
  return { align: isFigures ? "right" : null, room: isFigures ? Math.max(...texts.map(fractionWidth)) : 0 };
}

/** In digits. A point is about half as wide as one. */
const fractionWidth = (text) => (text.includes(".") ? text.length - text.lastIndexOf(".") - 0.5 : 0);

const cellText = (cell) => (cell == null ? "" : asText(cell));

function cellView(cell, { align, room }) {
  const text = h("span", clip(cellText(cell), MOST_CELL_CHARS));
  if (room) text.style.marginRight = `${room - fractionWidth(cellText(cell))}ch`;
  return h("td", { class: align }, text);
}

/** For a table that exists only as JSON or in a report. The service writes the CSV of the others. */
export function csvButton(columns, rows, name) {
  return action(".link.download", "Download CSV", () => {
    const lines = [columns, ...rows].map((row) => `${row.map(csvCell).join(",")}\n`);
    return download(new Blob(lines, { type: "text/csv" }), `${fileName(name)}.csv`);
  });
}

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
function csvCell(cell) {
  let text = cellText(cell);
  if (!isNumber(cell) && /^(\s*[=+\-@]|[\t\r])/.test(text) && !FIGURE.test(text)) text = `'${text}`;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
