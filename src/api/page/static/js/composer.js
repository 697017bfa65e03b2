// The form for a question, on the first page or under a conversation. Each place has a draft of its own.

import { inspect, startRun } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { blankDraft, dropDraft, freePath, loadDraft, saveDraft, saveFiles, totalSize } from "./draft.js";
import { sortFiles, watchFiles } from "./files.js";
import { inspectionView } from "./inspection.js";
import { action, announce, notice } from "./notices.js";
import { parameterFields } from "./parameters.js";
import { runLink } from "./record.js";
import { info, loadInfo } from "./server.js";
import { count, listed, size } from "./words.js";

const MOST_UNASKED_BYTES = 50 * 2 ** 20; // To show a file is to upload it, and the question uploads it again.

const box = byId("question");
const firstExample = box.placeholder;
/** By run id, the drafts that this tab has sent, so that stopping a run gives its files back. */
const sent = new Map();

let [key, thread, draft] = ["new", null, blankDraft()];
let opening = Promise.resolve();
let inspecting = new AbortController();
let sending = false;

export function setUpComposer() {
  const form = byId("composer");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    ask();
  });
  form.addEventListener("input", () => setQuestion(box.value));
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) ask();
  });
  byId("asking").addEventListener("threadchange", showState);
  watchFiles(add);
}

/** Show the draft of a place. `plan` fetches a plan to attach. */
export function openComposer(place) {
  [key, thread, draft] = [place.key, place.thread, loadDraft(place.key)];
  const opened = draft;
  box.value = draft.question;
  tell();
  showFiles();
  opening = (async () => {
    const lost = await opened.restored;
    if (place.plan) opened.plan = await place.plan();
    if (opened !== draft) return;
    if (lost.length) tell(notice("note", `Add ${listed(lost)} again. The browser did not keep it all.`));
    showFiles();
    showData();
  })();
  return opening;
}

/** Send the draft, or another question in its place, which leaves what was typed for the next one. */
export async function ask(other) {
  if (sending) return;
  if (thread?.isBusy) return tell(notice("note", "Wait for this answer, or stop it. Your question stays here."));
  const [from, within, typed] = [key, thread, box.value];
  const plan = other ? null : draft.plan;
  const question = other || plan?.question || (typed.trim() ? typed : plan && "Run the saved plan.");
  if (!question) {
    showError(new Error("Write a question first, or add a questions.txt."));
    return box.focus();
  }
  sending = true;
  showState();
  try {
    const after = within?.after;
    const id = await send({ ...draft, question, plan, options: { ...options(), ...(after && { after }) } });
    const left = from === key && box.value !== typed ? box.value : other || plan?.question ? typed : "";
    dropDraft(from);
    saveDraft(after ? from : id, { ...blankDraft(), question: left });
    if (!after) return void (location.hash = runLink(id));
    if (within !== thread) return;
    openComposer({ key, thread });
    await thread.add(id);
  } catch (error) {
    showError(error);
  } finally {
    sending = false;
    showState();
  }
}

/** Start a run, and give its id. */
export async function send(request) {
  await check(request.files);
  const id = await startRun(request);
  sent.set(id, request);
  return id;
}

/** Make a stopped run the draft of a place again, ahead of anything typed there since. */
export async function returnDraft(record, place) {
  const [was, since] = [{ ...blankDraft(), ...sent.get(record.id) }, loadDraft(place)];
  await since.restored;
  const question = [record.question, since.question].filter(Boolean).join("\n\n");
  const files = [...new Map([...was.files, ...since.files].map((entry) => [entry.path, entry])).values()];
  saveDraft(place, { ...was, question, files });
  await saveFiles(place, { ...was, files });
}

/** Put a text in the box, with a way back to what was there. */
export function reword(text, advice) {
  tell(replaceQuestion(text), advice && notice("note", advice));
  box.focus();
}

export const suggestionsView = (questions) =>
  questions.length > 0 &&
  h(
    "ul.suggestions",
    { "aria-label": "Questions to try" },
    questions.map((question) =>
      h(
        "li",
        action("", question, () => ask(question)),
      ),
    ),
  );

export function showError(error) {
  tell(notice("error", error.message));
  byId("composer-notice").scrollIntoView({ block: "nearest" });
}

const tell = (...content) => fill(byId("composer-notice"), content);

function setQuestion(text) {
  if (box.value !== text) box.value = text;
  draft.question = text;
  saveDraft(key, draft);
}

function replaceQuestion(text) {
  const typed = box.value;
  setQuestion(text);
  const undo = action(".link", "Undo", () => {
    setQuestion(typed);
    tell();
    box.focus();
  });
  return typed.trim() && typed !== box.value ? notice("note", "This replaced what was in the box. ", undo) : null;
}

async function check(files) {
  await loadInfo();
  if (totalSize(files) > info.max_upload_mb * 2 ** 20) {
    const limit = `this server takes ${info.max_upload_mb} MB`;
    throw new Error(`These files total ${size(totalSize(files))}, and ${limit}. Remove some, or zip them.`);
  }
  // Sending a file that was saved again since it was picked fails just as a dead server does.
  const read = ({ path, file }) =>
    file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => Promise.reject(new Error(`${path} has changed or moved since it was added. Add it again.`)));
  await Promise.all(files.map(read));
}

function options() {
  const [deadline, effort] = [byId("deadline"), byId("effort").value];
  if (!deadline.validity.valid) {
    byId("options").open = true;
    throw new Error(`Time limit must be a number of seconds from ${deadline.min} to ${deadline.max}.`);
  }
  const chosen = { ...(deadline.value && { deadline: deadline.value }), ...(effort && { effort }) };
  return { ...chosen, offline: byId("offline").checked, model: !byId("no-model").checked };
}

async function add(coming) {
  try {
    const { files, plan, question } = await sortFiles(await coming);
    await opening.catch(() => {});
    if (plan) Object.assign(draft, { plan, parameters: {} });
    tell(question !== undefined && replaceQuestion(question), attach(files));
    changed(`${count(draft.files.length, "file")} attached${draft.plan ? ", and a saved plan" : ""}.`);
  } catch {
    showError(
      new Error("The browser could not read those files. Check that they are still there, and add them again."),
    );
  }
}

/** A file replaces an earlier one of the same path. Gives the notice that says so, and offers to keep both. */
function attach(entries) {
  const [earlier, before] = [thread?.after ? thread.files : [], draft.files];
  const byPath = new Map(before.map((entry) => [entry.path, entry]));
  const clashes = [];
  for (const entry of entries) {
    if (byPath.has(entry.path) || earlier.includes(entry.path)) clashes.push(entry);
    byPath.set(entry.path, entry);
  }
  draft.files = [...byPath.values()];
  const both = action(".link", "Keep both", () => {
    draft.files = [...before, ...entries.filter((entry) => !clashes.includes(entry))];
    for (const { path, file } of clashes) {
      draft.files.push({ path: freePath(path, [...earlier, ...draft.files.map((entry) => entry.path)]), file });
    }
    tell();
    changed("Both are attached.");
  });
  const names = listed(clashes.map(({ path }) => path));
  return clashes.length > 0 && notice("note", `The new ${names} replaces the earlier one of that name. `, both);
}

function remove(entry) {
  draft.files = draft.files.filter((other) => other !== entry);
  delete draft.reading[entry.path];
  if (entry === draft.plan) Object.assign(draft, { plan: null, parameters: {} });
  tell();
  changed(`Removed ${entry.path}.`);
  byId("add-files").focus();
}

function changed(words) {
  saveDraft(key, draft);
  saveFiles(key, draft);
  showFiles();
  showData();
  announce(words);
}

function showState() {
  const isLost = thread && !thread.after && !thread.isBusy;
  const again = thread?.files.length ? ` Add ${listed(thread.files)} again.` : "";
  const lost = `The server does not have this conversation’s data, so a question here starts a new one.${again}`;
  fill(byId("composer-state"), isLost && notice("note", lost));
  byId("question-label").textContent = thread ? "Next question" : "Questions";
  box.placeholder = thread ? "Ask more about this data" : firstExample;
  byId("ask").ariaDisabled = sending || thread?.isBusy ? "true" : null;
  byId("ask").textContent = sending ? "Sending…" : draft.plan ? "Run the plan" : "Ask";
  if (thread?.after && !byId("data").hasChildNodes()) showData();
}

function showFiles() {
  const { plan, files } = draft;
  const row = (entry) =>
    h(
      "li",
      h("span.path", entry.path),
      h("span.quiet", entry === plan ? "saved plan" : size(entry.file.size)),
      h(
        "button.link",
        { type: "button", "aria-label": `Remove ${entry.path}`, onclick: () => remove(entry) },
        "Remove",
      ),
    );
  inspecting.abort();
  fill(byId("data"));
  fill(byId("files"), plan && row(plan), files.map(row));
  // A plan answers its own questions, so there is no other to type.
  box.hidden = byId("question-label").hidden = Boolean(plan?.question);
  const questions = plan?.questions.map((text) => h("li", text));
  fill(
    byId("plan"),
    plan && [
      h("p.label", "The saved plan answers"),
      h("ol", questions),
      parameterFields(plan.parameters, draft.parameters),
    ],
  );
  byId("samples-section").hidden = Boolean(plan) || files.length > 0;
  showState();
}

/** Show how the files are read. The data of a conversation, and a large upload, wait to be asked for. */
function showData() {
  const [after, { files, reading }] = [thread?.after, draft];
  const isWanted = files.length ? totalSize(files) <= MOST_UNASKED_BYTES : Object.keys(reading).length > 0;
  if (isWanted) return readData();
  const label = files.length ? `Upload ${size(totalSize(files))} to see the tables` : "See the data";
  fill(byId("data"), (files.length > 0 || Boolean(after)) && h("p.see", action(".link", label, readData)));
}

async function readData() {
  inspecting.abort();
  const { signal } = (inspecting = new AbortController());
  const [place, after] = [byId("data"), thread?.after];
  const paths = [...(after ? thread.files : []), ...draft.files.map(({ path }) => path)];
  const show = (seen) =>
    fill(
      place,
      !draft.plan &&
        seen.suggestions.length > 0 &&
        h("section", h("h2.rubric", "Worth asking"), suggestionsView(seen.suggestions)),
      h("section", h("h2.rubric", "The data"), inspectionView(seen, { paths, reading: draft.reading, correct })),
    );
  const correct = async (files, given) => {
    const options = Object.entries({ ...draft.reading, ...Object.fromEntries(files.map((path) => [path, given])) });
    const reading = Object.fromEntries(options.filter(([, each]) => Object.keys(each).length));
    const seen = await inspect({ ...draft, reading }, after, signal);
    draft.reading = reading;
    saveDraft(key, draft);
    show(seen);
    place.focus({ preventScroll: true });
    announce(`Read ${listed(files)} again.`);
  };
  fill(place, h("p.see.quiet", "Reading the data…"));
  try {
    await check(draft.files);
    const seen = await inspect(draft, after, signal);
    if (!signal.aborted) show(seen);
  } catch (error) {
    if (!signal.aborted)
      fill(
        place,
        h("p.warning", h("strong", "Not shown "), `${error.message} `, action(".link", "Try again", readData)),
      );
  }
}
