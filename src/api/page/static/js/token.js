// The bearer token: asked for in a dialog, and kept for the life of the tab.

import { byId } from "./dom.js";

const KEY = "analyst.token";

let token = null;
let asking = null;

try {
  token = sessionStorage.getItem(KEY);
} catch {
  // Storage is switched off, so the token lasts until the page is reloaded.
}

export const currentToken = () => token;

/** Resolves to whether the user gave one. Requests that are refused together share one dialog. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const [dialog, input] = [byId("token-dialog"), byId("token")];
    const closed = () => {
      if (dialog.returnValue) keep(input.value.trim());
      input.value = "";
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    byId("token-refused").hidden = token === null;
    dialog.returnValue = "";
    dialog.addEventListener("close", closed, { once: true });
    dialog.showModal();
  });
  return asking;
}

function keep(given) {
  token = given;
  try {
    sessionStorage.setItem(KEY, given);
  } catch {
    // As above.
  }
}
