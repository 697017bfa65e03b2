// Following a run. Its record is fetched every second, and at once when its event stream tells of a change.
// Nothing depends on the stream, because some tunnels hold one back until it closes.

import { request } from "./api.js";
import { parseJson } from "./json.js";

const POLL_MS = 1000;
const LONGEST_WAIT_MS = 8000;

/** Resolves to the final record, and throws if the service refuses. `onProgress` also gets the run's age in seconds. */
export async function follow(id, { signal, onProgress = () => {}, onLost = () => {} } = {}) {
  const ended = new AbortController();
  let [wait, wake, listening] = [POLL_MS];
  try {
    for (;;) {
      const changed = new Promise((resolve) => (wake = resolve));
      const { record, now } = (await look(id)) ?? {};
      signal?.throwIfAborted();
      if (record && record.status !== "running") return record;
      if (record) {
        listening ??= listen(id, ended.signal, () => wake()).catch(() => {});
        onProgress(record, Math.max(0, (now - Date.parse(record.created)) / 1000));
      } else onLost();
      wait = record ? POLL_MS : Math.min(2 * wait, LONGEST_WAIT_MS);
      await Promise.race([changed, new Promise((resolve) => setTimeout(resolve, wait))]);
    }
  } finally {
    ended.abort();
  }
}

/** The record and the server's time, or null if the connection fails. */
async function look(id) {
  try {
    const response = await request(`runs/${id}`);
    return { record: parseJson(await response.text()), now: Date.parse(response.headers.get("date")) || Date.now() };
  } catch (error) {
    if (error.status >= 400 && error.status < 500) throw error;
    return null;
  }
}

/** EventSource cannot send a token. */
async function listen(id, signal, onChange) {
  const { body } = await request(`runs/${id}/events`, { signal });
  await body.pipeTo(new WritableStream({ write: onChange }), { signal });
}
