// Following a run's server-sent events. EventSource cannot send a token, so they are read with fetch.

import { request, ServiceError } from "./api.js";
import { parseJson } from "./json.js";

const SILENCE_MS = 30_000; // The service sends something every 10 seconds.
const LONGEST_WAIT_MS = 8000;

/** Call `onEvent(name, data)` until `done`, and `onLost()` at each break. Every connection starts with the whole record. */
export async function follow(id, { signal, onEvent, onLost }) {
  for (let wait = 500; !signal.aborted; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
    for await (const [name, data] of events(id, signal)) {
      if (signal.aborted) return;
      onEvent(name, data);
      if (name === "done") return;
    }
    if (!signal.aborted) onLost();
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

/** The events of one connection. It just ends if the connection breaks, and throws if the service refuses. */
async function* events(id, signal) {
  const silence = new AbortController();
  let timer;
  try {
    const response = await request(`runs/${id}/events`, { signal: AbortSignal.any([signal, silence.signal]) });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let pending = ""; ;) {
      clearTimeout(timer);
      timer = setTimeout(() => silence.abort(), SILENCE_MS);
      const { value, done } = await reader.read();
      if (done) return;
      const blocks = (pending + value).split("\n\n");
      pending = blocks.pop();
      for (const block of blocks) {
        const found = /^event: (\w+)\ndata: (.*)$/s.exec(block);
        if (found) yield [found[1], parseJson(found[2])];
      }
    }
  } catch (error) {
    if (error instanceof ServiceError && error.status >= 400 && error.status < 500) throw error;
  } finally {
    clearTimeout(timer);
  }
}
