// A file that a run wrote: a preview of it, and its download.

import { getJson } from "./api.js";
import { chartView } from "./chart.js";
import { fill, h, scroller } from "./dom.js";
import { parseJson } from "./json.js";
import { stepOf } from "./record.js";
import { artefactButton } from "./saving.js";
import { csvButton, tableView } from "./table.js";
import { textView, valueView } from "./values.js";
import { lastName } from "./words.js";

const TAGS = new Set("p em strong s code pre br hr blockquote ul ol li table thead tbody tr th td".split(" "));

/** `content` is the file's text, or a data URI. */
export function deliverableView(record, position, content) {
  const { name, step: stepId } = record.answers[position];
  const step = stepOf(record, stepId);
  const button = artefactButton(`Download ${lastName(name)}`, record, `out/${name}`);
  const captioned = (view) => [view, h("p.caption", button)];

  if (/\.(png|jpe?g|webp)$/i.test(name)) return chartView(record, step, content, button);
  if (/\.xlsx$/i.test(name)) return step.table ? tableView(step.table, name, button) : captioned(null);
  if (/\.json$/i.test(name)) return captioned(valueView(parseJson(content), lastName(name).slice(0, -5)));

  const place = h("div", captioned(null));
  getJson(`runs/${record.id}/previews/${position}`)
    .catch(() => null)
    .then((preview) => {
      if (preview?.rows) fill(place, tableView(preview, name, button));
      else fill(place, captioned(preview ? reportView(preview) : textView(content, name)));
    });
  return place;
}

function reportView({ content, cut }) {
  return h("div.report", content.map(build), cut && h("p.quiet", "The report goes on. Download it to read the rest."));
}

/** A node from api/page/previews.py. A report's headings rank below the page's own. */
function build(node) {
  if (typeof node === "string") return node;
  const { tag, children, align, start } = node;
  const level = /^h([1-6])$/.exec(tag)?.[1];
  const name = level ? `h${Math.min(6, Number(level) + 2)}` : TAGS.has(tag) ? tag : "span";
  const element = h(name, { class: align, start }, children.map(build));
  if (tag !== "table") return element;
  const [columns, ...rows] = [...element.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
  return h("div.table", scroller("Table in the report", element), h("p.caption", csvButton(columns, rows, "table")));
}
