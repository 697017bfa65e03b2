// Handing things to the user, as a download or on the clipboard.

import { artefactPath, getBlob } from "./api.js";
import { h } from "./dom.js";
import { action, toast } from "./notices.js";
import { fileName, lastName } from "./words.js";

export async function download(blob, name) {
  // Without a byte-order mark, Excel takes a CSV file's text for a legacy encoding. text() drops one that is there.
  const text = /\.[ct]sv$/i.test(name) ? await blob.text() : "";
  const url = URL.createObjectURL(/[^\0-\x7f]/.test(text) ? new Blob(["\ufeff", text], { type: blob.type }) : blob);
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** A button, because a link could not send the token. With `words`, the file is named after them. */
export function artefactButton(label, record, name, words) {
  const saved = words ? fileName(words) + name.slice(name.indexOf(".")) : lastName(name);
  return action(".link.download", label, async () => download(await getBlob(artefactPath(record, name)), saved));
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
