// What the browser keeps between visits. If its storage is full or switched off, the page works without it.

export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(`analyst.${key}`));
  } catch {
    return null;
  }
}

/** Null removes it. */
export function keep(key, value) {
  try {
    if (value === null) localStorage.removeItem(`analyst.${key}`);
    else localStorage.setItem(`analyst.${key}`, JSON.stringify(value));
  } catch {
    // As above.
  }
}

export const recallFiles = (key) => withFiles((store) => store.get(key));

export const keepFiles = (key, value) => withFiles((store) => (value ? store.put(value, key) : store.delete(key)));

let database;

async function withFiles(use) {
  const result = (request) =>
    new Promise((resolve, reject) =>
      Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }),
    );
  try {
    const onupgradeneeded = ({ target }) => target.result.createObjectStore("files");
    database ??= result(Object.assign(indexedDB.open("analyst"), { onupgradeneeded }));
    return await result(use((await database).transaction("files", "readwrite").objectStore("files")));
  } catch {
    return undefined;
  }
}
