// One step: its program, the attempts that failed, what it gave, and the editor that runs it again.

import { rerun } from "./api.js";
import { sent } from "./composer.js";
import { disclosure, fill, h, scroller } from "./dom.js";
import { asText } from "./json.js";
import { action, notice } from "./notices.js";
import { highlight, withLineBreaks } from "./program.js";
import { runLink } from "./record.js";
import { artefactButton } from "./saving.js";
import { tableView } from "./table.js";
import { textView } from "./values.js";
import { count, SPECIALISTS } from "./words.js";

const LANGUAGES = { sql: "SQL", chart: "SQL", stats: "Python" };

/** By the new run's id, the edits made in this tab: the step, and the record before. */
export const edits = new Map();

/** Under the answer that it gave, a step does not repeat that answer's reading or reason. */
export function stepView(record, step, { underAnswer } = {}) {
  const ended = record.status !== "running";
  const body = h("div", programView(step, step.program));
  const language = LANGUAGES[step.specialist];
  const edit = ended && language && action(".link", `Edit ${language}`, () => openEditor(record, step, body, edit));
  return h(
    "div.step",
    h("p.step-head", h("span", h("code", step.id), h("span.kind", SPECIALISTS[step.specialist])), edit),
    !underAnswer && step.reading && h("p", step.reading),
    body,
    step.model_read && h("p.quiet", "This step holds what a model read. It is never replayed on other files."),
    step.error && !underAnswer?.reason?.includes(step.error) && h("p.fault", step.error),
    step.attempts.length > 0 && disclosure("", count(step.attempts.length, "failed attempt"), () => attemptsView(step)),
    (step.table || step.value !== null) && disclosure("", "Result", () => resultView(record, step, ended)),
  );
}

function programView(step, program) {
  const language = LANGUAGES[step.specialist];
  const text = highlight(withLineBreaks(program, language), language);
  return program.trim() !== "" && scroller(`Program of ${step.id}`, h("pre.program", text));
}

const attemptsView = (step) =>
  step.attempts.map(({ program, error }) => [programView(step, program), h("p.fault", error)]);

function resultView(record, { id, table, value, artefacts }, ended) {
  if (!table) return textView(asText(value), `Result of ${id}`);
  return tableView(table, id, ended && artefacts.table && artefactButton("Download CSV", record, artefacts.table));
}

function openEditor(record, step, body, opener) {
  const shown = withLineBreaks(step.program, LANGUAGES[step.specialist]);
  const rows = Math.min(24, shown.split("\n").length + 2);
  const attributes = { rows, "aria-label": `Program of ${step.id}`, spellcheck: "false", autocapitalize: "off" };
  const [box, fault] = [h("textarea.program", attributes, shown), h("div")];
  const start = async () => {
    const id = await rerun(record, step.id, box.value === shown ? step.program : box.value);
    edits.set(id, { step: step.id, before: record });
    sent.set(id, sent.get(record.id));
    location.hash = runLink(id);
  };
  const close = () => {
    fill(body, programView(step, step.program));
    opener.hidden = false;
    opener.focus();
  };
  const run = action(".primary", "Run again", start, (error) => fill(fault, notice("error", error.message)));
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run.click();
  });
  fill(
    body,
    box,
    fault,
    h("div.buttons", run, action("", "Cancel", close), h("span.quiet", "Same files, no model. This run is kept.")),
  );
  opener.hidden = true;
  box.focus();
}
