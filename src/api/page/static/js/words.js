// Counts, sizes, times and the record's terms, in words.

export const SPECIALISTS = {
  sql: "SQL",
  stats: "Python",
  chart: "Chart",
  scrape: "Scrape",
  documents: "Documents",
  image: "Image",
  look: "Look",
  write: "Text",
};

export const PLANNERS = { model: "Model planner", builtin: "Builtin planner", saved: "Saved plan" };

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const duration = (seconds) => `${seconds.toFixed(seconds < 0.995 ? 2 : seconds < 100 ? 1 : 0)} s`;

export const moment = (iso) =>
  new Date(iso).toLocaleString(undefined, { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });

export const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1).trimEnd()}…` : text);

export const lastName = (path) => path.split("/").pop();

/** A file's name, without its ending, from the first words of a question. */
export function fileName(text) {
  const words = text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["answer"];
  return words.slice(0, 10).join("-").slice(0, 80);
}

export function size(bytes) {
  if (bytes < 1024) return count(bytes, "byte");
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} kB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

export function listed(names, most = 3) {
  const more = names.length > most ? [`${names.length - most} more`] : [];
  return new Intl.ListFormat("en-GB").format([...names.slice(0, most), ...more]);
}
