// The form on the first page: the question, the files, and sending them.

import { startRun } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { droppedFiles, pickedFiles, sortFiles } from "./draft.js";
import { action, announce, notice } from "./notices.js";
import { runLink } from "./record.js";
import { info, loadInfo } from "./server.js";
import { count, size } from "./words.js";

/** By run id, the drafts that this tab has sent, so that a question can be changed without attaching its files again. */
export const sent = new Map();

const box = byId("question");
let files = [];
let plan = null;
let sending = false;

export function setUpComposer() {
  byId("composer").addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit();
  });
  for (const [button, picker] of [
    ["add-files", "file-picker"],
    ["add-folder", "folder-picker"],
  ]) {
    byId(button).addEventListener("click", () => byId(picker).click());
    byId(picker).addEventListener("change", ({ target }) => {
      add(pickedFiles(target));
      target.value = "";
    });
  }
  acceptDrops();
}

/** Put a draft in the form and go there. */
export function compose(draft, advice) {
  box.value = draft.question;
  [files, plan] = [draft.files, draft.plan];
  showFiles();
  tell(advice && notice("note", advice));
  location.hash = "";
}

export async function send(draft) {
  await loadInfo();
  const bytes = draft.files.reduce((sum, { file }) => sum + file.size, 0);
  if (bytes > info.max_upload_mb * 2 ** 20) {
    throw new Error(
      `These files total ${size(bytes)}, and this server takes ${info.max_upload_mb} MB. Remove some, or zip them.`,
    );
  }
  await Promise.all(draft.files.map(checkReadable));
  const id = await startRun(draft);
  sent.set(id, draft);
  tell();
  location.hash = runLink(id);
}

export function showError(error) {
  tell(notice("error", error.message));
  byId("composer-notice").scrollIntoView({ block: "nearest" });
}

const tell = (content) => fill(byId("composer-notice"), content);

/** Sending a file that was saved again since it was picked fails just as a dead server does. */
function checkReadable({ path, file }) {
  return file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(`${path} has changed or moved since it was added. Add it again.`);
    });
}

async function submit() {
  if (sending) return;
  const question = box.value.trim() ? box.value : plan && "Run the saved plan.";
  if (!question) {
    showError(new Error("Write a question first, or add a questions.txt."));
    return box.focus();
  }
  setSending(true);
  try {
    await send({ question, files, plan, options: options() });
  } catch (error) {
    showError(error);
  } finally {
    setSending(false);
  }
}

function setSending(now) {
  sending = now;
  byId("ask").ariaDisabled = now ? "true" : null;
  byId("ask").textContent = now ? "Sending…" : "Ask";
}

function options() {
  const deadline = byId("deadline").value;
  return { ...(deadline && { deadline }), offline: byId("offline").checked, model: !byId("no-model").checked };
}

function acceptDrops() {
  const over = (now) => document.body.classList.toggle("dropping", now);
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    over(true);
  });
  addEventListener("dragleave", () => over(false));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    over(false);
    add(droppedFiles(event.dataTransfer));
    location.hash = "";
  });
}

/** A file replaces an earlier one of the same path. */
async function add(coming) {
  try {
    const parts = await sortFiles(await coming);
    files = [...new Map([...files, ...parts.files].map((entry) => [entry.path, entry])).values()];
    plan = parts.plan ?? plan;
    tell();
    if (parts.question !== undefined) replaceQuestion(parts.question);
    showFiles();
    announce(`${count(files.length, "file")} attached${plan ? ", and a saved plan" : ""}.`);
  } catch {
    showError(
      new Error("The browser could not read those files. Check that they are still there, and add them again."),
    );
  }
}

function replaceQuestion(text) {
  const typed = box.value;
  box.value = text;
  if (!typed.trim() || typed === box.value) return;
  const undo = action(".link", "Undo", () => {
    box.value = typed;
    tell();
    box.focus();
  });
  tell(notice("note", "The file’s questions replaced what was in the box. ", undo));
}

function showFiles() {
  const row = (entry) => {
    const remove = h(
      "button.link",
      { type: "button", "aria-label": `Remove ${entry.path}`, onclick: () => drop(entry) },
      "Remove",
    );
    return h(
      "li",
      h("span.path", entry.path),
      h("span.quiet", entry === plan ? "saved plan" : size(entry.file.size)),
      remove,
    );
  };
  fill(byId("files"), plan && row(plan), files.map(row));
}

function drop(entry) {
  files = files.filter((other) => other !== entry);
  if (entry === plan) plan = null;
  showFiles();
  announce(`Removed ${entry.path}.`);
  byId("add-files").focus();
}
