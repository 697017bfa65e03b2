// The plan on a time line. Rows are changed in place, so one that is open or focused stays so.

import { disclosure, fill, h } from "./dom.js";
import { stepOf } from "./record.js";
import { stepView } from "./step.js";
import { duration, SPECIALISTS } from "./words.js";

const SPANS = [0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 20, 30, 60, 120];
const TICK_MS = 100;

export class Timeline {
  #record;
  #arrived;
  #timer;
  #phases = [new Row("Read the data"), new Row("Make the plan")];
  #steps = new Map();
  #clock = h("span.clock");
  #budget = h("progress", { "aria-label": "Time used" });
  #list = h(
    "div",
    this.#phases.map((row) => h("div.phase", row.element)),
  );
  #end = h("span");
  #reviews = h("div");

  element = h(
    "section.timeline",
    { hidden: true },
    h("div.rubric", h("h3", "Steps"), this.#clock),
    this.#budget,
    this.#list,
    h("div.lane.axis", { "aria-hidden": "true" }, h("span"), h("span.scale", h("span", "0"), this.#end)),
    this.#reviews,
  );

  constructor(signal) {
    signal.addEventListener("abort", () => this.stop());
  }

  /** The first `elapsed` sets the clock by the server's. */
  update(record, elapsed) {
    this.#record = record;
    if (elapsed !== undefined) this.#arrived ??= performance.now() / 1000 - elapsed;
    for (const [id, { details }] of this.#steps) {
      if (!stepOf(record, id) && this.#steps.delete(id)) details.remove(); // A review has replaced it.
    }
    for (const step of record.steps.toSorted((a, b) => b.look - a.look)) if (!this.#steps.has(step.id)) this.#add(step);
    fill(this.#reviews, record.reviews.map(reviewView));
    this.element.hidden = record.status === "interrupted";
    this.#budget.hidden = record.status !== "running";
    if (record.status === "running") this.#timer ??= setInterval(() => this.#draw(), TICK_MS);
    else this.stop();
    this.#draw();
    for (const { refresh } of this.#steps.values()) refresh();
  }

  stop() {
    clearInterval(this.#timer);
  }

  #add({ id, specialist, look, reading, program }) {
    const name = look
      ? [h("strong", "Look "), reading || program]
      : [h("code", id), h("span.kind", SPECIALISTS[specialist])];
    const row = new Row(name);
    const state = () => `${this.#record.status} ${stepOf(this.#record, id).status} ${stepOf(this.#record, id).program}`;
    let shown;
    const build = () => {
      shown = state();
      return stepView(this.#record, stepOf(this.#record, id));
    };
    const details = disclosure(".planned", row.element, build, () => shown !== state());
    this.#steps.set(id, { row, details, refresh: () => details.dispatchEvent(new Event("toggle")) });
    this.#list.append(details);
  }

  #draw() {
    const record = this.#record;
    const running = record.status === "running";
    const now = running ? Math.min(performance.now() / 1000 - this.#arrived, record.deadline) : (record.seconds ?? 0);
    const span = Math.min(
      SPANS.find((seconds) => seconds >= (running ? Math.max(now, 2) : now)) ?? Infinity,
      record.deadline,
    );
    fill(
      this.#clock,
      running ? `${Math.ceil(record.deadline - now)} s left` : `${duration(now)} of the ${record.deadline} s allowed`,
    );
    fill(this.#end, `${span} s`);
    this.#budget.value = now / record.deadline;
    phases(record).forEach((phase, place) => this.#phases[place].draw(phase, now, span));
    for (const step of record.steps) this.#steps.get(step.id).row.draw(step, now, span);
  }
}

function reviewView(doubts) {
  return h("p.assumption", h("strong", "Review "), doubts.join(" ") || "The results went back to the model.");
}

/** Reading and planning, in the terms of a step. */
function phases({ timings, plan, status }) {
  const unfinished = status === "running" ? "running" : "failed";
  const started = timings.queue ?? 0;
  if (!("intake" in timings)) return [{ status: unfinished, started }, { status: "waiting" }];
  const seconds = timings.intake + (timings.fetch ?? 0);
  return [
    { status: "done", started, seconds },
    { status: plan ? "done" : unfinished, started: started + seconds, seconds: plan ? (timings.plan ?? 0) : null },
  ];
}

class Row {
  #bar = h("span.bar");
  #time = h("span.time");

  constructor(name) {
    this.element = h("span.lane", h("span.name", name), h("span.track", this.#bar), this.#time);
  }

  draw({ status, started, seconds }, now, span) {
    const lasted = status === "running" || seconds == null ? Math.max(0, now - started) : seconds;
    this.element.dataset.status = status;
    this.#bar.hidden = started == null;
    this.#bar.style.setProperty("--from", Math.min(1, started / span));
    this.#bar.style.setProperty("--length", lasted / span);
    fill(this.#time, status === "done" ? duration(lasted) : status);
  }
}
