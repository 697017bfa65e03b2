// One request in a conversation: its progress while it runs, then the answers of one of its versions.

import { changeButton, turnActions } from "./actions.js";
import { answersView } from "./answers.js";
import { getJson, retry } from "./api.js";
import { disclosure, fill, h } from "./dom.js";
import { parametersEditor } from "./editors.js";
import { follow } from "./events.js";
import { action, announce, notice, warning } from "./notices.js";
import { changedParameters } from "./parameters.js";
import { requestOf, shownAnswers } from "./record.js";
import { sourceView } from "./sources.js";
import { Timeline } from "./timeline.js";
import { clip, count, duration, listed, moment, PLANNERS } from "./words.js";

const MOST_SOURCES = 100;
const LOST = "The connection to the server was lost. The page keeps trying, and will catch up when it is back.";

export class Turn {
  /** The version that is shown, and its record. */
  id = null;
  record = null;
  element = h("article.turn", { tabindex: -1, onversion: ({ detail }) => this.choose(detail) });
  #leaving;

  /** `first` is the id of its first version. */
  constructor(thread, first) {
    Object.assign(this, { thread, first });
  }

  /** Resolves once there is something to see. A run that is at work is followed until it ends. */
  show(id) {
    this.id = id;
    this.#leaving?.abort();
    this.#leaving = new AbortController();
    const signal = AbortSignal.any([this.#leaving.signal, this.thread.signal]);
    return new Promise((seen) =>
      this.#follow(signal, seen)
        .catch((error) => signal.aborted || fill(this.element, notice("error", error.message)))
        .finally(seen),
    );
  }

  /** Show another version in place, with the same evidence open. */
  async choose(id) {
    const evidence = () => [...this.element.querySelectorAll(".evidence")];
    const open = evidence().map((each) => each.open);
    this.thread.point(id);
    if (!this.thread.summary(id)) await this.thread.reload(id);
    await this.show(id);
    evidence().forEach((each, place) => (each.open = open[place]));
    this.element.focus({ preventScroll: true });
    announce(`Version ${this.#versions.indexOf(id) + 1} is shown.`);
  }

  get #versions() {
    return this.thread.versionsOf(this.first).map(({ id }) => id);
  }

  async #follow(signal, seen) {
    const { thread, id } = this;
    const [timeline, status, lost] = [new Timeline(signal), h("p.status"), h("div")];
    const stop = action(".link", "Stop and discard", () => thread.discard(this));
    const onProgress = (record, elapsed) => {
      this.record = record;
      if (!status.isConnected) {
        const asked = h("h2.asked", clip(requestOf(record), 400));
        fill(this.element, h("div.working", asked, h("div.progress", status, stop), lost, timeline.element));
      }
      fill(lost);
      timeline.update(record, elapsed);
      if (status.textContent !== headline(record)) announce((status.textContent = headline(record)));
      seen();
    };
    const onLost = () => {
      if (!lost.hasChildNodes()) fill(lost, notice("error", LOST));
      if (!lost.isConnected) this.element.append(lost);
      seen();
    };
    const record = await follow(id, { signal, onProgress, onLost }).finally(() => timeline.stop());
    const earlier = this.#versions[this.#versions.indexOf(id) - 1];
    const before = earlier && (await getJson(`runs/${earlier}`).catch(() => null));
    if (thread.summary(id).status === "running") await thread.reload(id);
    signal.throwIfAborted();
    this.record = { ...record, kept: thread.summary(id).can_rerun };
    timeline.update(this.record);
    this.#finish(timeline, before);
    thread.update();
    announce(headline(record));
  }

  #finish(timeline, before) {
    const { record, thread } = this;
    const earlierFiles = thread.summary(record.after)?.files;
    const added = record.files.filter((name) => earlierFiles?.includes(name) === false);
    const request = h("section", h("h3.rubric", "The request"), h("pre.request", record.question));
    const details = () => [turnActions(record, added), request, timeline.element, sources(record)];
    const again = action(".link", "Run it again", async () => this.choose(await retry(record)));
    const interrupted = "The server stopped before this run ended, so it has no answers. ";
    fill(
      this.element,
      this.#versionsView(),
      added.length > 0 && h("p.quiet", `Added ${listed(added)}`),
      !record.answers.some(({ question }) => question) &&
        (shownAnswers(record).length !== 1 || record.answers[0].type === "file") &&
        h("h2.asked", clip(requestOf(record), 400)),
      record.status === "interrupted"
        ? notice("error", interrupted, again, " · ", changeButton(record))
        : record.warnings.map(warning),
      changedParameters(record),
      answersView(record, before),
      parametersEditor(record),
      assumptions(record),
      disclosure(".details", ["Details", h("span.quiet", facts(record).join(" · "))], details),
    );
  }

  #versionsView() {
    const versions = this.#versions;
    if (versions.length === 1 && this.id === this.first) return null;
    const edits = versions.filter((id) => id !== this.first);
    const name = (id) => (id === this.first ? "Original" : `Version ${edits.indexOf(id) + 2}`);
    const button = (id) =>
      h("button", { type: "button", "aria-pressed": String(id === this.id), onclick: () => this.choose(id) }, name(id));
    const followed = this.thread.runs.findLast(({ after }) => versions.includes(after))?.after;
    return h(
      "div.versions",
      { role: "group", "aria-label": "Versions" },
      versions.map(button),
      followed && followed !== this.id && h("span.quiet", `Later answers, and exports, use “${name(followed)}”.`),
    );
  }
}

function headline({ status, answers, plan, steps, reviews, timings, shape }) {
  if (status === "interrupted") return "This run was interrupted";
  if (status === "running") {
    const busy = steps.filter((step) => ["waiting", "running"].includes(step.status));
    if (busy.some(({ look }) => look)) return "Looking at the data…";
    if (!plan) return "intake" in timings ? "Making a plan…" : "Reading the data…";
    if (busy.length) return `Running ${count(busy.length, "step")}…`;
    return reviews.length ? "Reviewing the results…" : "Checking the answers…";
  }
  const [noun, verb] = shape === "files" ? ["file", "written"] : ["question", "answered"];
  const answered = answers.filter((answer) => answer.answered).length;
  if (!answered) return `No ${noun} could be ${verb}`;
  return `${answered < answers.length ? `${answered} of ` : ""}${count(answers.length, noun)} ${verb}`;
}

function facts({ created, planner, reused_plan, edit_of, steps, reviews, calls, seconds }) {
  const tokens = calls.reduce((sum, call) => sum + call.prompt_tokens + call.completion_tokens, 0);
  const looks = steps.filter(({ look }) => look).length;
  return [
    moment(created),
    edit_of && planner === "saved"
      ? "Your edit"
      : planner && `${PLANNERS[planner]}${reused_plan ? ", plan reused" : ""}`,
    looks && count(looks, "look"),
    reviews.length && count(reviews.length, "review"),
    calls.length && `${count(calls.length, "model call")}, ${count(tokens, "token")}`,
    seconds !== null && duration(seconds),
  ].filter(Boolean);
}

function assumptions({ assumptions: texts }) {
  return texts.map((text) => h("p.assumption", h("strong", "Assumed "), text));
}

function sources({ sources: all }) {
  return (
    all.length > 0 &&
    h(
      "section",
      h("h3.rubric", "Sources"),
      all.slice(0, MOST_SOURCES).map(sourceView),
      all.length > MOST_SOURCES && h("p.quiet", `And ${count(all.length - MOST_SOURCES, "other")}.`),
    )
  );
}
