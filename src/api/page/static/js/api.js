// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.

import { asText, parseJson } from "./json.js";
import { askForToken, currentToken } from "./token.js";

/** Its message is fit to show. A `status` of 0 means that there was no reply. */
export class ServiceError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const encodePath = (path) => path.split("/").map(encodeURIComponent).join("/");

export async function request(path, options = {}) {
  const token = currentToken();
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new ServiceError(
      0,
      "The server cannot be reached. Check that it is running and that you are online, then try again.",
    );
  });
  if (response.ok) return response;
  if (response.status !== 401) throw new ServiceError(response.status, await explain(response));
  if (token !== currentToken() || (await askForToken())) return request(path, options);
  throw new ServiceError(401, "This server needs its token. Try again, and enter the token when asked.");
}

export const getJson = async (path, options) => parseJson(await (await request(path, options)).text());

export const getBlob = async (path) => (await request(path)).blob();

export const artefactPath = (record, name) => `runs/${record.id}/artefacts/${encodePath(name)}`;

const post = (path, query, body, signal) =>
  getJson(`${path}?${new URLSearchParams(query)}`, { method: "POST", body, signal });

/** Start a draft (see draft.js), and give the run's id. */
export async function startRun({ question, parameters = {}, options = {}, ...data }) {
  const body = formOf(data);
  // As a file, because a browser rewrites the line ends of a text field.
  body.append("questions.txt", new Blob([question]), "questions.txt");
  if (data.plan) body.append("_parameters", JSON.stringify(parameters));
  return (await post("runs", options, body)).id;
}

/** How a draft's files are read, beside the data of the run `after`. */
export const inspect = (draft, after, signal) => post("inspect", after ? { after } : {}, formOf(draft), signal);

/** Run a plan on a run's data, with these values for its parameters, and give the id of the new version. */
export async function rerun({ id, deadline }, plan, values = {}) {
  const set = Object.entries(values).map(([name, value]) => ["set", `${name}=${asText(value)}`]);
  return (await post(`runs/${id}/rerun`, [["deadline", deadline], ...set], JSON.stringify(plan))).id;
}

export const retry = async ({ id, deadline }) => (await post(`runs/${id}/retry`, { deadline })).id;

/** Reading options by file, as a project file gives them. JSON's strings, numbers and lists are TOML's too. */
export function projectText(reading) {
  const line = ([name, value]) => (value === null ? "" : `${name} = ${JSON.stringify(value)}\n`);
  const part = ([path, options]) => `[files.${JSON.stringify(path)}]\n${Object.entries(options).map(line).join("")}`;
  return Object.entries(reading).map(part).join("");
}

function formOf({ files, plan, reading = {} }) {
  const body = new FormData();
  body.append("_project", new Blob([projectText(reading)]), "analyst.toml");
  if (plan) body.append("_plan", plan.file, "plan.json");
  for (const { path, file } of files) body.append("file", file, path);
  return body;
}

/** The service gives its own reasons. A proxy in front of it does not. */
async function explain(response) {
  const detail = (await response.json().catch(() => null))?.detail;
  if (typeof detail === "string") return detail;
  if (response.status === 413) return "The upload is larger than this server accepts. Send fewer or smaller files.";
  if (response.status === 429) return "The server is busy. Try again in a few seconds.";
  return `The server could not answer (HTTP ${response.status}). Try again in a moment.`;
}
