// Files that are picked or dropped, told apart into the question, a saved plan and the data.

import { byId } from "./dom.js";
import { parseJson } from "./json.js";

const QUESTION = /^((?!in\/)[^/]+\/)?questions?\.txt$/i;
const MOST_PLAN_BYTES = 8 * 2 ** 20;

const isHidden = (path) => /\/\./.test(path);

/** Call `add` with the files, or a promise of them, whenever some are picked or dropped. */
export function watchFiles(add) {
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
    byId("composer").scrollIntoView({ block: "nearest" });
  });
}

function pickedFiles(input) {
  const files = [...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  return files.filter(({ path }) => !isHidden(path));
}

/** Call this within the drop event: its items are gone afterwards. */
async function droppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesUnder(entry) : { path: file.name, file };
  });
  return (await Promise.all(found)).flat();
}

async function filesUnder(entry) {
  const path = entry.fullPath.slice(1);
  if (isHidden(path)) return [];
  if (entry.isFile) return [{ path, file: await new Promise((resolve, reject) => entry.file(resolve, reject)) }];
  const [reader, found] = [entry.createReader(), []];
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return found.flat().sort((a, b) => a.path.localeCompare(b.path));
    found.push(...(await Promise.all(batch.map(filesUnder))));
  }
}

/** Tell the question and the plan from the data. Paths start at the folder that holds the question. */
export async function sortFiles(given) {
  const asked = given.find(({ path }) => QUESTION.test(path));
  const root = (asked && QUESTION.exec(asked.path)[1]) ?? "";
  const parts = { question: asked && (await readText(asked.file)), plan: null, files: [] };
  for (const { path, file } of given.filter((each) => each !== asked)) {
    const entry = { path: path.startsWith(root) ? path.slice(root.length) : path, file };
    const plan = !parts.plan && (await readPlan(entry));
    if (plan) parts.plan = plan;
    else parts.files.push(entry);
  }
  return parts;
}

/** The entry with the plan's request, questions and parameters, or null if it is no plan. */
export async function readPlan({ path, file }) {
  if (!/\.json$/i.test(path) || file.size > MOST_PLAN_BYTES) return null;
  try {
    const { shape, steps, outputs, question, parameters } = parseJson(await file.text());
    if (typeof shape !== "string" || !Array.isArray(steps)) return null;
    const reading = (output) => steps.find(({ id }) => id === output.step)?.reading;
    const questions = outputs.map((output) =>
      String(output.question || (outputs.length === 1 && question) || reading(output) || output.name),
    );
    return { path, file, question: String(question ?? ""), questions, parameters: { ...parameters } };
  } catch {
    return null;
  }
}

/** Windows editors save UTF-16 with a mark, or a legacy encoding with none. */
async function readText(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}
