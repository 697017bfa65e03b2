// One step: its program, the attempts that failed, what it gave.

import { disclosure, h, scroller } from "./dom.js";
import { editButton, programEditor } from "./editors.js";
import { asText } from "./json.js";
import { highlight, withLineBreaks } from "./program.js";
import { artefactButton } from "./saving.js";
import { tableView } from "./table.js";
import { textView } from "./values.js";
import { count, SPECIALISTS } from "./words.js";

const LANGUAGES = { sql: "SQL", chart: "SQL", stats: "Python" };

/** Under the answer that it gave, a step does not repeat that answer's reading or reason. */
export function stepView(record, step, { underAnswer } = {}) {
  const ended = record.status !== "running";
  const body = h("div", programView(step, step.program));
  const language = LANGUAGES[step.specialist];
  const build = (close) => programEditor(record, step, language, close);
  const edit = Boolean(record.kept && language) && !step.look && editButton(`Edit ${language}`, body, build);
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

function resultView(record, { id, reading, table, value, units, artefacts }, ended) {
  if (!table) return textView(asText(value), `Result of ${id}`);
  const button = ended && artefacts.table && artefactButton("Download CSV", record, artefacts.table, reading || id);
  return tableView(table, id, button, { units });
}
