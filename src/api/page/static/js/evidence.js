// What an answer rests on: the quotations, the programs and the sources.

import { h } from "./dom.js";
import { citationsOf, lineage } from "./record.js";
import { sourceView } from "./sources.js";
import { stepView } from "./step.js";
import { count } from "./words.js";

const MOST_SOURCES = 20;

const AUTHORS = {
  model: "The model.",
  builtin: "The builtin planner, with no model.",
  saved: "A saved plan.",
};

export function evidenceView(record, answer) {
  const [step, ...below] = lineage(record, answer.step);
  const names = new Set([step, ...below].flatMap((each) => each.sources));
  const sources = record.sources.filter(({ name }) => names.has(name));
  const entry = (label, content) => content.length > 0 && [h("dt.label", label), h("dd", content)];
  return h(
    "dl.grounds",
    entry("Quoted", citationsOf(record, answer).map(quotationView)),
    entry(
      "Planned by",
      record.edit_of && answer.planner === "saved"
        ? "The original’s plan, as you edited it."
        : (AUTHORS[answer.planner] ?? ""),
    ),
    entry(
      "Program",
      step.specialist === "documents" && !step.attempts.length ? [] : [stepView(record, step, { underAnswer: answer })],
    ),
    entry(
      "Stands on",
      below.map((each) => stepView(record, each)),
    ),
    entry("Sources", [
      ...sources.slice(0, MOST_SOURCES).map(sourceView),
      ...(sources.length > MOST_SOURCES ? [h("p.quiet", `And ${count(sources.length - MOST_SOURCES, "other")}.`)] : []),
    ]),
  );
}

function quotationView({ source, quote, passage, heading, page }) {
  const at = passage.indexOf(quote);
  const text = at < 0 ? h("mark", quote) : [passage.slice(0, at), h("mark", quote), passage.slice(at + quote.length)];
  const place = [source, heading, page && `page ${page}`].filter(Boolean).join(" · ");
  return h("figure.quotation", h("blockquote", text), h("figcaption.quiet", place));
}
