// The list of conversations: the server's if it has a token, else those that this browser has seen.

import { getJson, request } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { dropDraft } from "./draft.js";
import { action, toast } from "./notices.js";
import { runLink } from "./record.js";
import { keep, recall } from "./storage.js";
import { currentToken } from "./token.js";
import { clip, count, listed, moment } from "./words.js";

const KEY = "runs";
const MOST = 50;

// An entry from before there were conversations is one run, with a title.
const seen = () =>
  [recall(KEY)]
    .flat()
    .filter((entry) => entry?.id)
    .map((entry) => ({ question: entry.title, files: [], turns: 1, latest: entry.id, ...entry }));

/** `entry` is as GET /conversations lists one. */
export const remember = (entry) => keep(KEY, [entry, ...seen().filter(({ id }) => id !== entry.id)].slice(0, MOST));

/** By the id of the conversation, or of its latest run. */
export function forget(runId) {
  for (const { id, latest } of seen()) if (latest === runId) dropDraft(id);
  dropDraft(runId);
  keep(
    KEY,
    seen().filter(({ id, latest }) => ![id, latest].includes(runId)),
  );
}

export function forgetAll() {
  for (const { id } of seen()) forget(id);
  showHistory();
}

/** Resolves to whether the user went through with it. */
export async function deleteConversation({ id, latest }) {
  if (!confirm("Delete this conversation, with its answers, its edits and the server’s copies of its files?")) return;
  for (const run of new Set([latest, id])) {
    await request(`runs/${run}/conversation`, { method: "DELETE" }).catch((error) => {
      if (error.status !== 404) throw error;
    });
  }
  forget(id);
  toast("The conversation was deleted.");
  return true;
}

export async function showHistory() {
  const served = currentToken() && (await getJson("conversations").catch(() => null));
  const entries = served || seen();
  byId("history").hidden = !entries.length;
  byId("forget").hidden = Boolean(served);
  fill(byId("conversations"), entries.map(entryView));
}

function entryView(entry) {
  const { question, files, turns, created, latest } = entry;
  const remove = action(".link", "Delete", async () => (await deleteConversation(entry)) && showHistory());
  remove.ariaLabel = `Delete “${clip(question, 90)}”`;
  return h(
    "li",
    h("a", { href: runLink(latest) }, clip(question, 90)),
    files.length > 0 && h("p.quiet", listed(files, 2)),
    h("p.quiet", moment(created), turns > 1 && ` · ${count(turns - 1, "follow-up")}`, " · ", remove),
  );
}
