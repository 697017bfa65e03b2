// Editing an answer in place: its program, its chart, or its plan's parameters. An edit that runs is a new version.

import { getJson, request, rerun } from "./api.js";
import { field, fill, h, select } from "./dom.js";
import { follow } from "./events.js";
import { action, notice } from "./notices.js";
import { parameterFields } from "./parameters.js";
import { withLineBreaks } from "./program.js";
import { EDITED, stepOf } from "./record.js";

const CHART_KINDS = {
  bar: "Bars",
  horizontal: "Horizontal bars",
  line: "Line",
  scatter: "Scatter",
  pie: "Pie",
  histogram: "Histogram",
  box: "Box",
  heatmap: "Heatmap",
  network: "Network",
};
const SCALARS = ["integer", "number", "string", "boolean"];

/** A button that shows the form that `build(close)` gives in `place`, instead of what is there. */
export function editButton(label, place, build) {
  const button = action(".link", label, () => {
    const was = [...place.childNodes];
    const close = () => {
      fill(place, was);
      button.hidden = false;
      button.focus();
    };
    fill(place, build(close));
    button.hidden = true;
    place.querySelector("textarea, select").focus();
  });
  return button;
}

export function programEditor(record, step, language, close) {
  const shown = withLineBreaks(step.program, language);
  const rows = Math.min(24, shown.split("\n").length + 2);
  const attributes = { rows, "aria-label": `Program of ${step.id}`, spellcheck: "false", autocapitalize: "off" };
  const box = h("textarea.program", attributes, shown);
  const change = () => (box.value === shown ? {} : { program: box.value, reading: `This program was ${EDITED}` });
  return editor(box, () => revise(record, step.id, change()), close);
}

export function chartEditor(record, step, close) {
  const { chart, reading = "" } = record.plan.steps.find(({ id }) => id === step.id);
  const was = chart.kind === "bar" && chart.horizontal ? "horizontal" : chart.kind;
  const kind = select(CHART_KINDS, was);
  const inputs = Object.entries({ title: "Title", x_label: "X label", y_label: "Y label" }).map(([name, label]) => [
    name,
    field(label, h("input", { value: chart[name], placeholder: "Automatic" })),
  ]);
  const change = () => {
    const horizontal = kind.value === "horizontal";
    const texts = Object.fromEntries(inputs.map(([name, { control }]) => [name, control.value || null]));
    const form = kind.value === was ? {} : { kind: horizontal ? "bar" : kind.value, horizontal };
    // The reading names the kind of chart, so it does not outlast that.
    const stays = kind.value === was ? reading : "";
    const mark = stays.endsWith(EDITED) ? "" : ` The chart was ${EDITED}`;
    return { chart: { ...chart, ...texts, ...form }, reading: (stays + mark).trim() };
  };
  const fields = h(
    "div.fields",
    field("Kind", kind),
    inputs.map(([, label]) => label),
  );
  return editor(fields, () => revise(record, step.id, change()), close);
}

export function parametersEditor(record) {
  if (!Object.keys(record.parameters).length) return null;
  const values = { ...record.parameters };
  const fields = parameterFields(record.plan.parameters, values);
  fields.disabled = !record.kept;
  return h("div.parameters", record.kept ? editor(fields, () => revise(record, null, {}, values)) : fields);
}

/** A form that stays open, with the cause, if its edit fails. The turn that holds it is told of a new version. */
function editor(controls, run, close) {
  const fault = h("div");
  const start = async () => {
    fill(fault);
    const detail = await run();
    form.dispatchEvent(new CustomEvent("version", { detail, bubbles: true }));
  };
  const button = action(close ? ".primary" : "", "Run again", start, (error) =>
    fill(fault, notice("error", error.message)),
  );
  const onkeydown = ({ key, target, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey || target.matches("input"))) button.click();
  };
  const rest = close && [
    action("", "Cancel", close),
    h("span.quiet", "Same data, no model. The earlier version stays."),
  ];
  const form = h("div.editor", { onkeydown }, controls, fault, h("div.buttons", button, rest));
  return form;
}

/** Run the plan with one step changed, and give the new run's id. A run that loses an answer is discarded. */
async function revise(record, stepId, changes, values) {
  const plan = await getJson(`runs/${record.id}/plan`);
  Object.assign(plan.steps.find(({ id }) => id === stepId) ?? {}, changes);
  // The new query may give rows where the old one gave a figure.
  const outputs = plan.outputs.filter(({ step, type }) => changes.program && step === stepId && SCALARS.includes(type));
  for (;;) {
    const result = await follow(await rerun(record, plan, values));
    const step = stepOf(result, stepId);
    const lost = result.answers.find(({ answered }, place) => !answered && record.answers[place]?.answered);
    if (!step?.error && !lost) return result.id;
    await request(`runs/${result.id}`, { method: "DELETE" });
    if (step?.error || !outputs.length) throw new Error(step?.error ?? lost.reason);
    for (const output of outputs.splice(0)) output.type = "json";
  }
}
