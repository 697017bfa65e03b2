// A table's first rows, and the whole of it as CSV.

import { h, scroller } from "./dom.js";
import { asText, isNumber } from "./json.js";
import { action } from "./notices.js";
import { download } from "./saving.js";
import { clip, count } from "./words.js";

const MOST_ROWS = 200;
const MOST_COLUMNS = 60;
const MOST_CELL_CHARS = 2000;

const FIGURE = /^[+-]?[$€£]?\d[\d.,]*(e[+-]?\d+)?%?$/i;

export function tableView({ columns, rows, total_rows }, name, button) {
  const shown = rows.slice(0, MOST_ROWS);
  const styles = columns.slice(0, MOST_COLUMNS).map((_, place) => columnStyle(shown.map((row) => row[place])));
  const head = styles.map(({ align }, place) => h("th", { scope: "col", class: align }, columns[place]));
  const line = (row) =>
    h(
      "tr",
      styles.map((style, place) => cellView(row[place], style)),
    );
  const extent = [
    shown.length < total_rows ? `The first ${shown.length} of ${count(total_rows, "row")}` : count(total_rows, "row"),
    columns.length > MOST_COLUMNS && `, and the first ${MOST_COLUMNS} of ${columns.length} columns`,
  ];
  return h(
    "div.table",
    scroller(`Table ${name}`, h("table", h("thead", h("tr", head)), h("tbody", shown.map(line)))),
    h("p.caption", h("span", extent), button),
  );
}

/** A column of figures stands to the right, with its decimal points in line. Nothing is rounded. */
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
    download(new Blob(lines, { type: "text/csv" }), `${name}.csv`);
  });
}

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
function csvCell(cell) {
  let text = cellText(cell);
  if (!isNumber(cell) && /^(\s*[=+\-@]|[\t\r])/.test(text) && !FIGURE.test(text)) text = `'${text}`;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
