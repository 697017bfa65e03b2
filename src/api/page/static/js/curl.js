// The curl command that makes the same request as a run did.

import { projectText } from "./api.js";

const shellWord = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** Inside -F, curl reads ; and , itself unless the name is in double quotes. */
const curlName = (name) => `"${name.replace(/["\\]/g, "\\$&")}"`;

function filePart(path) {
  const source = curlName(path === "-" ? "./-" : path);
  return `file=@${source}${path.includes("/") ? `;filename=${curlName(path)}` : ""}`;
}

/** It names files by their relative paths, a saved plan as plan.json, and the token by its variable. */
export function curlCommand(record, { info, hasToken }) {
  const url = new URL("api/", location.href);
  if (record.deadline !== info?.deadline) url.searchParams.set("deadline", record.deadline);
  if (record.after) url.searchParams.set("after", record.after);
  if (record.offline) url.searchParams.set("offline", "true");
  if (info?.model && record.planner !== "model" && !record.calls.length) url.searchParams.set("model", "false");
  const isSaved = record.planner === "saved";
  const texts = {
    "questions.txt": record.question,
    _project: !isSaved && projectText(record.plan?.files ?? {}),
    _parameters: isSaved && Object.keys(record.parameters).length > 0 && JSON.stringify(record.parameters),
  };
  return [
    `curl ${shellWord(url.href)}`,
    ...(hasToken ? ['-H "Authorization: Bearer $ANALYST_API_TOKEN"'] : []),
    // With -F, a question that starts with @ or < would be taken for a file to read.
    ...Object.entries(texts).flatMap(([name, text]) => (text ? `--form-string ${shellWord(`${name}=${text}`)}` : [])),
    ...record.files.map((path) => `-F ${shellWord(filePart(path))}`),
    ...(isSaved ? ["-F '_plan=@plan.json'"] : []),
  ].join(" \\\n  ");
}
