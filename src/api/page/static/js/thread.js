// A conversation: its turns in order, and under them the box for the next question.

import { conversationActions } from "./actions.js";
import { getJson, request } from "./api.js";
import { openComposer, returnDraft } from "./composer.js";
import { byId, fill, h } from "./dom.js";
import { forget, remember } from "./history.js";
import { action, notice } from "./notices.js";
import { runLink, titleOf } from "./record.js";
import { Turn } from "./turn.js";
import { listed, moment } from "./words.js";

/** `signal` says that the user has left. */
export async function showThread(runId, composer, signal) {
  const thread = new Thread(composer, signal);
  try {
    await thread.open(runId);
  } catch (error) {
    if (!signal.aborted) thread.fail(runId, error);
  }
}

class Thread {
  /** Each run's summary, oldest first. */
  runs = [];
  turns = [];
  heading = h("h1", { tabindex: -1 }, "Opening the conversation…");
  facts = h("p.facts");
  list = h("div.turns");
  next = h("div.next");
  margin = h("aside.margin");

  constructor(composer, signal) {
    Object.assign(this, { composer, signal });
    fill(byId("thread"), h("div", h("header", this.facts, this.heading), this.list, this.next), this.margin);
  }

  async open(runId) {
    await this.reload(runId);
    const firsts = new Set(this.runs.map(firstVersion));
    const shown = [...firsts].map((first) => {
      const versions = this.versionsOf(first);
      return this.addTurn(first).show((versions.find(({ id }) => id === runId) ?? versions.at(-1)).id);
    });
    this.next.append(this.composer);
    fill(this.margin, conversationActions(this));
    openComposer({ key: this.id, thread: this });
    await Promise.all(shown);
    const linked = this.turns.find(({ id }) => id === runId);
    if (linked !== this.turns[0]) linked?.element.scrollIntoView();
  }

  /** Ask the server which runs there are, and whose data it has. */
  async reload(runId) {
    const { id, runs } = await getJson(`runs/${runId}/conversation`);
    this.signal.throwIfAborted();
    Object.assign(this, { id, runs });
    this.update();
  }

  versionsOf(first) {
    return this.runs.filter((run) => firstVersion(run) === first);
  }

  summary(runId) {
    return this.runs.find(({ id }) => id === runId);
  }

  /** The run that the next question follows. */
  get after() {
    return this.turns.findLast(({ id }) => this.summary(id)?.kept)?.id;
  }

  get files() {
    return [...new Set(this.runs.flatMap(({ files }) => files))];
  }

  get isBusy() {
    return this.turns.some(({ id }) => this.summary(id)?.status === "running");
  }

  get entry() {
    const [{ created, question }, first] = [this.runs[0], this.turns[0]?.record];
    const [turns, latest] = [new Set(this.runs.map(firstVersion)).size, this.runs.at(-1).id];
    return { id: this.id, created, question: first ? titleOf(first) : question, files: this.files, turns, latest };
  }

  addTurn(first) {
    const turn = new Turn(this, first);
    this.turns.push(turn);
    this.list.append(turn.element);
    return turn;
  }

  /** A follow-up has been sent. */
  async add(runId) {
    await this.reload(runId);
    const turn = this.addTurn(runId);
    this.point(runId);
    await turn.show(runId);
    turn.element.scrollIntoView({ block: "start" });
  }

  /** Stop a turn, and give its question back to the form. */
  async discard(turn) {
    const { id, record } = turn;
    await request(`runs/${id}`, { method: "DELETE" });
    const other = this.runs.findLast((run) => run.id !== id);
    if (!record.edit_of) await returnDraft(record, other ? this.id : "new");
    if (!other) forget(this.id);
    this.point(other?.id);
    dispatchEvent(new Event("hashchange"));
  }

  /** Put a run in the address, so that a reload or a link comes back to it. */
  point(runId) {
    history.replaceState(null, "", runLink(runId));
  }

  update() {
    const { entry } = this;
    fill(this.heading, listed(entry.files, 2) || "Conversation");
    fill(this.facts, moment(entry.created));
    document.title = `${entry.question} · Analyst`;
    remember(entry);
    this.composer.dispatchEvent(new Event("threadchange"));
  }

  fail(runId, error) {
    const isGone = error.status === 404;
    if (isGone) forget(runId);
    fill(this.heading, isGone ? "This conversation is not here" : "This conversation cannot be shown");
    const remedy = isGone
      ? ["It has expired or was deleted, or the link is incomplete. ", h("a", { href: "#" }, "Start a new one")]
      : [`${error.message} `, action(".link", "Try again", () => location.reload())];
    fill(this.list, notice("error", remedy));
  }
}

const firstVersion = (run) => run.edit_of ?? run.id;
