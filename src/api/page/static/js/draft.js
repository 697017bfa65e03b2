// A draft is what will be sent. It is kept in the browser until then, under the key of its place.

import { keep, keepFiles, recall, recallFiles } from "./storage.js";

const MOST_KEPT_BYTES = 50 * 2 ** 20;

/** `files` are {path, file}. `reading` has options by path, and `parameters` the values typed for `plan`. */
export const blankDraft = () => ({ question: "", files: [], plan: null, reading: {}, parameters: {} });

export const totalSize = (files) => files.reduce((sum, { file }) => sum + file.size, 0);

/** Its files arrive with `restored`, which resolves to the paths of those that did not. */
export function loadDraft(key) {
  const { paths = [], ...saved } = recall(`draft.${key}`) ?? {};
  const draft = { ...blankDraft(), ...saved };
  draft.restored = recallFiles(key).then((kept) => {
    Object.assign(draft, kept);
    return paths.filter((path) => !draft.files.some((entry) => entry.path === path));
  });
  return draft;
}

export function saveDraft(key, { question, files, plan, reading, parameters }) {
  const saved = { question, reading, parameters, paths: files.map(({ path }) => path) };
  keep(`draft.${key}`, question || files.length || plan || Object.keys(reading).length ? saved : null);
}

export const saveFiles = (key, { files, plan }) =>
  keepFiles(key, { files: totalSize(files) <= MOST_KEPT_BYTES ? files : [], plan });

export function dropDraft(key) {
  keep(`draft.${key}`, null);
  keepFiles(key, null);
}

/** "sales.csv" becomes "sales-2.csv", or the first such name that is not taken. */
export function freePath(path, taken) {
  for (let number = 2; ; number++) {
    const other = path.replace(/(\.[^/]*)?$/, `-${number}$1`);
    if (!taken.includes(other)) return other;
  }
}
