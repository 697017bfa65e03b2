// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.

import { parseJson } from "./json.js";
import { EDITED } from "./record.js";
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

/** Start a draft (see draft.js), and give the run's id. */
export async function startRun({ question, files, plan, options = {} }) {
  const body = new FormData();
  // As a file, because a browser rewrites the line ends of a text field.
  body.append("questions.txt", new Blob([question]), "questions.txt");
  if (plan) body.append("_plan", plan.file, "plan.json");
  for (const { path, file } of files) body.append("file", file, path);
  return (await getJson(`runs?${new URLSearchParams(options)}`, { method: "POST", body })).id;
}

/** Run a run's plan again on its own files, with one step's program replaced, and give the new run's id. */
export async function rerun(record, stepId, program) {
  const plan = await getJson(`runs/${record.id}/plan`);
  const step = plan.steps.find(({ id }) => id === stepId);
  if (step.program !== program) Object.assign(step, { program, reading: EDITED });
  const options = { method: "POST", body: JSON.stringify(plan) };
  return (await getJson(`runs/${record.id}/rerun?deadline=${record.deadline}`, options)).id;
}

/** The service gives its own reasons. A proxy in front of it does not. */
async function explain(response) {
  const detail = (await response.json().catch(() => null))?.detail;
  if (typeof detail === "string") return detail;
  if (response.status === 413) return "The upload is larger than this server accepts. Send fewer or smaller files.";
  if (response.status === 429) return "The server is busy. Try again in a few seconds.";
  return `The server could not answer (HTTP ${response.status}). Try again in a moment.`;
}
