// The answers: each with its question, its value or the reason for none, its warnings and its evidence.

import { chartView } from "./chart.js";
import { suggestionsView } from "./composer.js";
import { deliverableView, writtenView } from "./deliverable.js";
import { disclosure, h } from "./dom.js";
import { evidenceView } from "./evidence.js";
import { wantsExact } from "./figures.js";
import { asText, isNested } from "./json.js";
import { warning } from "./notices.js";
import { citationsOf, EDITED, lineage, proseOf, questionOf, shownAnswers, stepOf, valueAt } from "./record.js";
import { valueView } from "./values.js";
import { clip, listed, SPECIALISTS } from "./words.js";

const IMAGE_TYPES = ["png_base64", "data_uri"];

/** `before` is the version before this one, if any. */
export function answersView(record, before) {
  const items = shownAnswers(record).map((answer) => answerView(record, record.answers.indexOf(answer), before));
  return items.length > 0 && h("ol.answers", { "aria-label": "Answers" }, items);
}

function answerView(record, position, before) {
  const answer = record.answers[position];
  const isNamed = record.shape === "object" && answer.question && answer.question !== answer.name;
  return h(
    "li.answer",
    h("h2", questionOf(record, answer), isNamed && h("code.key", answer.name)),
    answer.answered
      ? [content(record, position), before && change(record, before, position)]
      : unanswered(record, answer),
    answer.reading && h("p.reading", h("span.label", "Read as "), answer.reading),
    answer.warnings.map(warning),
    answer.step &&
      disclosure(".evidence", ["Evidence", h("span.quiet", gist(record, answer))], () => evidenceView(record, answer)),
  );
}

function content(record, position) {
  const answer = record.answers[position];
  const [value, step] = [valueAt(record, position), stepOf(record, answer.step)];
  if (answer.type === "file") return deliverableView(record, position, value);
  if (proseOf(step)) return writtenView(record, position);
  const question = questionOf(record, answer);
  if (IMAGE_TYPES.includes(answer.type)) {
    return chartView(record, step, question, value.startsWith("data:") ? value : `data:image/png;base64,${value}`);
  }
  const [{ units }, columns] = [step, step.table?.columns ?? []];
  const unit = new Map(Object.entries(units)).get(
    columns.length > 1 ? answer.name : (columns[0] ?? Object.keys(units)[0]),
  );
  return valueView(value, question, { columns, units, unit, exact: wantsExact(record.question) });
}

function change(record, before, position) {
  const earlier = before.answers[position];
  if (!earlier?.answered || [...IMAGE_TYPES, "file"].includes(earlier.type)) return null;
  const [was, now] = [valueAt(before, position), valueAt(record, position)];
  const isChanged = !isNested(was) && asText(was) !== asText(now) && !proseOf(stepOf(before, earlier.step));
  return isChanged && h("p.quiet", `Before the edit: ${clip(asText(was), 200)}`);
}

function unanswered(record, answer) {
  const { suggestions } = answer;
  // The reason ends with the same suggestions in words, for callers who get no more than that.
  const reason = suggestions.length ? answer.reason.replace(/,? try:? ["“].*$/is, ", try:") : answer.reason;
  return h(
    "div.unanswered",
    h("p.verdict", "No answer"),
    h("p", reason.replace(/\b(the) deadline\b/gi, "$1 time limit")),
    suggestionsView(suggestions) || h("p.quiet", remedy(record, answer)),
  );
}

function remedy(record, answer) {
  const step = stepOf(record, answer.step);
  if (/\bthe deadline\b/i.test(answer.reason)) return "Ask again, with a longer time limit under Options.";
  if (step?.specialist === "documents") return "Add a document that covers this, or ask in the documents’ own words.";
  if (step && record.kept) return "Open the evidence, edit the program and run it again, or reword the question.";
  if (record.problems.length) return "Repair or replace what could not be read, and ask again.";
  if (!record.sources.length) return "Attach the data, or give its address in the question.";
  return "It may help to use the names of the columns, which “See the data” lists.";
}

/** What the evidence holds, in a few words. */
function gist(record, answer) {
  const step = stepOf(record, answer.step);
  const quoted = citationsOf(record, answer).map(({ source }) => source);
  if (quoted.length) return `Quoted from ${listed([...new Set(quoted)], 2)}`;
  const sources = record.sources.filter(({ name }) => step.sources.includes(name)).map(({ source }) => source);
  const isEdited = lineage(record, step.id).some(({ reading }) => reading.endsWith(EDITED));
  return [SPECIALISTS[step.specialist], isEdited && "edited", listed([...new Set(sources)], 2)]
    .filter(Boolean)
    .join(" · ");
}
