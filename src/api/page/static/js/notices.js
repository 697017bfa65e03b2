// Telling the user: notices that stay, toasts that pass, and words for a screen reader alone.

import { byId, h } from "./dom.js";

let toastTimer;

export const notice = (kind, ...content) => h(`div.notice.${kind}`, { role: kind === "error" && "alert" }, content);

export const warning = (text) => h("p.warning", h("strong", "Warning "), text);

export function announce(text) {
  byId("announcer").textContent = text;
}

export function toast(text, seconds = 3) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), seconds * 1000);
}

/** A button that ignores clicks while its work lasts, and says so if the work fails. It keeps the focus throughout. */
export function action(selector, label, work, onError = (error) => toast(error.message, 10)) {
  const button = h(`button${selector}`, { type: "button" }, label);
  button.addEventListener("click", async () => {
    if (button.hasAttribute("aria-disabled")) return;
    button.setAttribute("aria-disabled", "true");
    try {
      await work();
    } catch (error) {
      onError(error);
    } finally {
      button.removeAttribute("aria-disabled");
    }
  });
  return button;
}
