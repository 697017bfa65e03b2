// Questions asked of a run's record (agent/record.py).

import { clip } from "./words.js";

/** Ends the reading of a step that the user changed, since the planner's may no longer describe it. */
export const EDITED = "edited on the page.";

export const runLink = (id) => (id ? `#run=${id}` : "#");

export const stepOf = (record, id) => record.steps.find((step) => step.id === id);

/** What the run answers. A saved plan answers the request that it was made for, whatever came with it. */
export function requestOf({ planner, plan, question }) {
  return (planner === "saved" ? plan?.question || "A saved plan" : question).trim();
}

/** A step's text, if it is a write step or gives Markdown with a title, as the overview does. */
export function proseOf({ specialist, table, value }) {
  const text = table ? table.total_rows === 1 && table.columns.length === 1 && table.rows[0][0] : value;
  return typeof text === "string" && (specialist === "write" || /^# .*\n/.test(text)) ? text : null;
}

/** A chart that was not asked for by itself, and that some prose stands on, is shown with that prose. */
export function shownAnswers(record) {
  const steps = record.answers.filter(({ answered }) => answered).map(({ step }) => stepOf(record, step));
  const needs = steps.filter(proseOf).flatMap((step) => step.needs);
  return record.answers.filter(
    ({ type, question, step, answered, warnings }) =>
      !(type === "data_uri" && answered && !question && !warnings.length && needs.includes(step)),
  );
}

/** The words that head an answer, and name its downloads. */
export function questionOf(record, { type, name, question, reading }) {
  if (type === "file" || question) return type === "file" ? name : question;
  if (shownAnswers(record).length === 1) return clip(requestOf(record), 400);
  return record.shape === "object" ? name : reading || name;
}

/** The first question, which tells runs apart better than the instructions that often precede it. */
export function titleOf(record) {
  const text = record.answers.find((answer) => answer.question)?.question ?? requestOf(record).split("\n")[0];
  return clip(text, 90);
}

/** The value of the answer at `position`. In a text reply of several answers, it is the step's own. */
export function valueAt(record, position) {
  const { shape, answer: body, answers } = record;
  const { name, step } = answers[position];
  if (shape === "array") return body[position];
  if (shape === "object") return body[name];
  if (shape === "files") return body.files[name];
  if (shape === "value" || answers.length === 1) return body;
  const lines = body.split("\n");
  const { value, table } = stepOf(record, step);
  return lines.length === answers.length ? lines[position] : (value ?? table?.rows[0]?.[0] ?? body);
}

/** A step, then all the steps that it stands on. */
export function lineage(record, id) {
  const ids = new Set([id]);
  for (const each of ids) for (const need of stepOf(record, each).needs) ids.add(need);
  return [...ids].map((each) => stepOf(record, each));
}

/** One step may answer several questions, and holds the quotations of them all. */
export function citationsOf(record, answer) {
  const all = lineage(record, answer.step).flatMap((step) => step.citations);
  const siblings = record.answers.filter((other) => other !== answer && other.step === answer.step);
  const isFor = (citation, { question }) =>
    Boolean(question && citation.question) && question.includes(citation.question);
  return all.filter((citation) => isFor(citation, answer) || !siblings.some((other) => isFor(citation, other)));
}

/** The reply's body. An object is written key by key, because JavaScript would move keys like "2024" to the front. */
export function replyText(record) {
  const json = (value) => JSON.stringify(value, null, 2);
  if (record.shape !== "object") return json(record.answer);
  const entries = record.answers.map(({ name }) => `${json(name)}: ${json(record.answer[name])}`);
  return `{\n  ${entries.join(",\n").replaceAll("\n", "\n  ")}\n}`;
}
