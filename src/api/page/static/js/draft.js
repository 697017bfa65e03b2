// A draft is what will be sent: {question, files: [{path, file}], plan: {path, file} | null, options}.
// This module turns what was dropped or picked into the parts of one.

const QUESTION = /^((?!in\/)[^/]+\/)?questions?\.txt$/i;
const MOST_PLAN_BYTES = 8 * 2 ** 20;

const isHidden = (path) => /\/\./.test(path);

export function pickedFiles(input) {
  const files = [...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  return files.filter(({ path }) => !isHidden(path));
}

/** Call this within the drop event: its items are gone afterwards. */
export async function droppedFiles(transfer) {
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
    if (!parts.plan && (await isPlan(file))) parts.plan = entry;
    else parts.files.push(entry);
  }
  return parts;
}

async function isPlan(file) {
  if (!/\.json$/i.test(file.name) || file.size > MOST_PLAN_BYTES) return false;
  try {
    const { shape, steps, outputs } = JSON.parse(await file.text());
    return typeof shape === "string" && Array.isArray(steps) && Array.isArray(outputs);
  } catch {
    return false;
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
