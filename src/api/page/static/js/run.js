// A run's view: its heading and its plan while it works, then its answers.

import { actions, askAgainButton, deleteRun } from "./actions.js";
import { answersView } from "./answers.js";
import { byId, disclosure, fill, h } from "./dom.js";
import { follow } from "./events.js";
import { action, announce, notice, warning } from "./notices.js";
import { forget, remember } from "./recent.js";
import { runLink, titleOf } from "./record.js";
import { sourceView } from "./sources.js";
import { edits } from "./step.js";
import { Timeline } from "./timeline.js";
import { count, duration, listed, moment, PLANNERS } from "./words.js";

const MOST_SOURCES = 100;

/** Follow the run until it ends, or until `signal` says that the user has left. */
export async function showRun(id, signal) {
  const view = new RunView(id, signal);
  try {
    await follow(id, { signal, onEvent: (name, data) => view.update(name, data), onLost: () => view.lost() });
  } catch (error) {
    if (!signal.aborted) view.fail(error);
  }
}

class RunView {
  record = null;
  heading = h("h1", { tabindex: -1 }, "Opening the run…");
  facts = h("p.facts");
  request = h("div");
  notices = h("div");
  answers = h("div");
  sources = h("section");
  margin = h("aside.margin");

  constructor(id, signal) {
    this.id = id;
    this.timeline = new Timeline(signal);
    const head = h("header.run-head", this.facts, this.heading, this.request);
    fill(byId("run"), h("div", head, this.notices, this.answers, this.timeline.element, this.sources), this.margin);
  }

  update(name, data) {
    const isFirst = !this.record;
    if (name === "step") this.record.steps = this.record.steps.map((step) => (step.id === data.id ? data : step));
    else this.record = data;
    const { record } = this;
    if (isFirst) this.begin();
    if (name === "record") fill(this.notices);
    if (name !== "step") this.showSources();
    this.timeline.update(record, data.elapsed);
    fill(this.facts, facts(record).join(" · "));
    if (this.heading.textContent !== headline(record)) {
      fill(this.heading, headline(record));
      announce(headline(record));
    }
    if (name === "done") this.finish();
  }

  begin() {
    const { record } = this;
    const summary = record.files.length ? `The request, with ${listed(record.files)}` : "The request";
    fill(
      this.request,
      disclosure(".request", summary, () => h("pre", record.question)),
    );
    const stop = action("", "Stop and discard", () => deleteRun(record));
    fill(this.margin, record.status === "running" && h("section", h("h2.rubric", "This run"), stop));
    remember(record);
  }

  finish() {
    const { record } = this;
    const edit = edits.get(record.id);
    document.title = `${titleOf(record)} · Analyst`;
    remember(record);
    fill(
      this.notices,
      edit &&
        notice(
          "note",
          "This run has your edit to ",
          h("code", edit.step),
          ", and used no model. ",
          h("a", { href: runLink(edit.before.id) }, "See the earlier run"),
        ),
      record.status === "interrupted"
        ? notice(
            "error",
            "The server stopped before this run ended, so it has no answers. ",
            askAgainButton(record, "Ask again"),
          )
        : record.warnings.map(warning),
    );
    fill(this.answers, answersView(record, edit?.before), assumptions(record));
    fill(this.margin, actions(record));
  }

  showSources() {
    const { sources, problems } = this.record;
    fill(
      this.sources,
      sources.length + problems.length > 0 && h("h2.rubric", "Sources"),
      problems.map(({ source, cause }) => h("p.warning", h("strong", "Not read "), `${source}: ${cause}`)),
      sources.slice(0, MOST_SOURCES).map(sourceView),
      sources.length > MOST_SOURCES && h("p.quiet", `And ${count(sources.length - MOST_SOURCES, "other")}.`),
    );
  }

  lost() {
    if (this.notices.hasChildNodes()) return;
    fill(
      this.notices,
      notice(
        "error",
        "The connection to the server was lost. The page keeps trying, and will catch up when it is back.",
      ),
    );
  }

  fail(error) {
    const isGone = error.status === 404;
    if (isGone) forget(this.id);
    this.timeline.stop();
    fill(this.heading, isGone ? "This run is not here" : "This run cannot be shown");
    const remedy = isGone
      ? ["It has expired or was deleted, or the link is incomplete. ", h("a", { href: "#" }, "Ask a new question")]
      : [`${error.message} `, action(".link", "Try again", () => location.reload())];
    fill(this.notices, notice("error", remedy));
    fill(this.margin);
  }
}

function headline({ status, answers, plan, steps, timings, shape }) {
  if (status === "interrupted") return "This run was interrupted";
  if (status === "running") {
    if (!plan) return "intake" in timings ? "Making a plan…" : "Reading the data…";
    return steps.some((step) => ["waiting", "running"].includes(step.status))
      ? `Running ${count(steps.length, "step")}…`
      : "Checking the answers…";
  }
  const [noun, verb] = shape === "files" ? ["file", "written"] : ["question", "answered"];
  const answered = answers.filter((answer) => answer.answered).length;
  if (!answered) return `No ${noun} could be ${verb}`;
  return `${answered < answers.length ? `${answered} of ` : ""}${count(answers.length, noun)} ${verb}`;
}

function facts({ created, planner, reused_plan, calls, seconds }) {
  const tokens = calls.reduce((sum, call) => sum + call.prompt_tokens + call.completion_tokens, 0);
  return [
    moment(created),
    planner && `${PLANNERS[planner]}${reused_plan ? ", plan reused" : ""}`,
    calls.length && `${count(calls.length, "model call")}, ${count(tokens, "token")}`,
    seconds !== null && duration(seconds),
  ].filter(Boolean);
}

function assumptions({ assumptions: texts }) {
  return (
    texts.length > 0 &&
    h(
      "section",
      h("h2.rubric", "Assumptions"),
      h(
        "ul.notes",
        texts.map((text) => h("li", text)),
      ),
    )
  );
}
