// A table's first rows, and the whole of it as CSV.

import { h, scroller } from "./dom.js";
import { asText, isNumber } from "./json.js";
import { action } from "./notices.js";
import { download } from "./saving.js";
import { clip, count } from "./words.js";

const MOST_ROWS = 200;
const MOST_COLUMNS = 60;
const MOST_CELL_CHARS = 2000;
const MOST_PADDED_PLACES = 4;

const FIGURE = /^[+-]?[$€£]?\d[\d.,]*(e[+-]?\d+)?%?$/i;

export function tableView({ columns, rows, total_rows }, name, button) {
  const shown = rows.slice(0, MOST_ROWS);
  const styles = columns.slice(0, MOST_COLUMNS).map((_, place) => columnStyle(shown.map((row) => row[place])));
  const head = styles.map(({ align }, place) => h("th", { scope: "col", class: align }, columns[place]));
  const line = (row) => h("tr", styles.map(({ align, write }, place) => h("td", { class: align }, write(row[place]))));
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

/** Figures stand to the right, and short decimals are padded so that their points line up. Nothing is rounded. */
function columnStyle(cells) {
  const filled = cells.filter((cell) => cell != null && cell !== "");
  const texts = filled.map(asText);
  const places = Math.max(0, ...texts.map((text) => text.split(".")[1]?.length ?? 0));
  const isShort = (cell) => typeof cell === "number" && Math.abs(cell) < 1e9 && !asText(cell).includes("e");
  const pads = places <= MOST_PADDED_PLACES && filled.every(isShort);
  return {
    align: texts.length && texts.every((text) => FIGURE.test(text)) ? "right" : null,
    write: (cell) => (cell == null || cell === "" ? "" : pads ? cell.toFixed(places) : clip(asText(cell), MOST_CELL_CHARS)),
  };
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
  let text = cell == null ? "" : asText(cell);
  if (!isNumber(cell) && /^(\s*[=+\-@]|[\t\r])/.test(text) && !FIGURE.test(text)) text = `'${text}`;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
