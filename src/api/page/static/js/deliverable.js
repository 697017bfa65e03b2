// A file that a run wrote: a preview of it, and its download.

import { getJson } from "./api.js";
import { chartView } from "./chart.js";
import { fill, h, scroller } from "./dom.js";
import { parseJson } from "./json.js";
import { proseOf, questionOf, shownAnswers, stepOf } from "./record.js";
import { artefactButton } from "./saving.js";
import { csvButton, tableView } from "./table.js";
import { textView, valueView } from "./values.js";
import { lastName } from "./words.js";

const REPORT = /\.(xlsx|pdf|html|ipynb)$/i;
const TAGS = new Set("p em strong s code pre br hr blockquote ul ol li table thead tbody tr th td".split(" "));

/** `content` is the file's text, or a data URI. */
export function deliverableView(record, position, content) {
  const { name, step: stepId } = record.answers[position];
  const step = stepOf(record, stepId);
  const button = artefactButton(`Download ${lastName(name)}`, record, `out/${name}`);
  const captioned = (view) => [view, h("p.caption", button)];

  if (/\.(png|jpe?g|webp)$/i.test(name)) return chartView(record, step, name, content, button);
  if (proseOf(step) && REPORT.test(name)) return [h("p.caption", button), writtenView(record, position)];
  if (REPORT.test(name)) {
    if (step.artefacts.image) return captioned(chartView(record, step, name));
    return step.table ? tableView(step.table, name, button) : captioned(null);
  }
  if (/\.json$/i.test(name)) return captioned(valueView(parseJson(content), lastName(name).slice(0, -5)));

  const place = h("div", captioned(null));
  getJson(`runs/${record.id}/previews/${position}`)
    .catch(() => null)
    .then((preview) => {
      if (preview?.rows) fill(place, tableView(preview, name, button));
      else fill(place, captioned(preview ? reportView(preview, name) : textView(content, name)));
    });
  return place;
}

/** Prose that a step wrote, and the charts and tables behind it that are not answers of their own. */
export function writtenView(record, position) {
  const answer = record.answers[position];
  const step = stepOf(record, answer.step);
  const prose = proseOf(step);
  const text = h("div.report", h("p.plain", prose));
  const exhibit = (need) => {
    const words = need.reading || need.id;
    if (shownAnswers(record).some((other) => other.step === need.id)) return null;
    if (need.artefacts.image) return chartView(record, need, words);
    const isTold = need.table?.rows.flat().every((cell) => prose.includes(cell));
    if (!(need.table?.total_rows > 1) || isTold || prose.includes(`| ${need.table.columns.join(" | ")} |`)) return null;
    const button = need.artefacts.table && artefactButton("Download CSV", record, need.artefacts.table, words);
    const table = tableView(need.table, words, button, { units: need.units, exact: false });
    return h("div.exhibit", h("p.chart-title", words), table);
  };
  getJson(`runs/${record.id}/previews/${position}?prose=true`).then(
    (preview) => preview && text.replaceWith(reportView(preview, questionOf(record, answer))),
    () => {}, // The plain text stays.
  );
  return [text, step.needs.map((id) => exhibit(stepOf(record, id)))];
}

function reportView({ content, cut }, name) {
  const parts = content.map((node) => build(node, name));
  return h("div.report", parts, cut && h("p.quiet", "The report goes on. Download it to read the rest."));
}

/** A node from api/page/previews.py. A report's headings rank below the page's own. */
function build(node, report) {
  if (typeof node === "string") return node;
  const { tag, children, align, start } = node;
  const level = /^h([1-6])$/.exec(tag)?.[1];
  const name = level ? `h${Math.min(6, Number(level) + 2)}` : TAGS.has(tag) ? tag : "span";
  const element = h(
    name,
    { class: align, start },
    children.map((child) => build(child, report)),
  );
  if (tag !== "table") return element;
  const [columns, ...rows] = [...element.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
  return h(
    "div.table",
    scroller("Table in the report", element),
    h("p.caption", csvButton(columns, rows, `${report.replace(/\.md$/i, "")} ${columns.join(" ")}`)),
  );
}
