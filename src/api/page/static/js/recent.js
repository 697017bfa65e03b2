// The runs that this browser has seen, kept in localStorage.

import { byId, fill, h } from "./dom.js";
import { runLink, titleOf } from "./record.js";
import { moment, STATUSES } from "./words.js";

const KEY = "analyst.runs";
const MOST = 12;

export function remember(record) {
  const { id, created, status } = record;
  const runs = [{ id, created, status, title: titleOf(record) }, ...read().filter((run) => run.id !== id)];
  write(runs.sort((a, b) => Date.parse(b.created) - Date.parse(a.created)).slice(0, MOST));
}

export const forget = (id) => write(read().filter((run) => run.id !== id));

export function forgetAll() {
  write([]);
  showRecent();
}

export function showRecent() {
  const runs = read();
  byId("recent").hidden = !runs.length;
  fill(
    byId("recent-runs"),
    runs.map((run) =>
      h(
        "li",
        h("a", { href: runLink(run.id) }, run.title),
        h("span.quiet", `${STATUSES[run.status]} · ${moment(run.created)}`),
      ),
    ),
  );
}

function read() {
  try {
    return JSON.parse(localStorage.getItem(KEY)).filter((run) => run?.id && run.title);
  } catch {
    return [];
  }
}

function write(runs) {
  try {
    localStorage.setItem(KEY, JSON.stringify(runs));
  } catch {
    // Storage is full or switched off. The page works without the list.
  }
}
