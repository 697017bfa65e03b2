// Handing things to the user, as a download or on the clipboard.

import { artefactPath, getBlob } from "./api.js";
import { h } from "./dom.js";
import { action, toast } from "./notices.js";
import { lastName } from "./words.js";

export function download(blob, name) {
  const url = URL.createObjectURL(blob);
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** A button, because a link could not send the token. */
export function artefactButton(label, record, name) {
  return action(".link.download", label, async () =>
    download(await getBlob(artefactPath(record, name)), lastName(name)),
  );
}

export async function copy(text, confirmation) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    copyBySelection(text);
  }
  toast(confirmation, 4);
}

/** Plain HTTP, other than on localhost, has no clipboard API. */
function copyBySelection(text) {
  const [focused, box] = [document.activeElement, h("textarea.unseen", { readonly: true }, text)];
  document.body.append(box);
  box.select();
  const copied = document.execCommand("copy");
  box.remove();
  focused.focus();
  if (!copied) throw new Error("The browser refused to copy. Allow this site to use the clipboard, and try again.");
}
