// What can be done with a run that has ended.

import { getBlob, request } from "./api.js";
import { compose, sent } from "./composer.js";
import { curlCommand } from "./curl.js";
import { h } from "./dom.js";
import { action, toast } from "./notices.js";
import { forget } from "./recent.js";
import { replyText } from "./record.js";
import { copy, download } from "./saving.js";
import { info } from "./server.js";
import { currentToken } from "./token.js";
import { listed } from "./words.js";

export function actions(record) {
  const group = (title, ...buttons) =>
    h(
      "section",
      h("h2.rubric", title),
      h(
        "ul.actions",
        buttons.filter(Boolean).map((button) => h("li", button)),
      ),
    );
  const getPlan = () => getBlob(`runs/${record.id}/plan`);
  const hasPlan = record.steps.length > 0;
  return [
    group(
      "Take away",
      action(".link", "Copy link", () => copy(location.href, "Link copied.")),
      record.answers.length > 0 && action(".link", "Copy JSON", () => copy(replyText(record), "JSON copied.")),
      action(".link", "Copy curl", () => copyCurl(record)),
      hasPlan && action(".link", "Download plan", async () => download(await getPlan(), "plan.json")),
    ),
    group(
      "Carry on",
      askAgainButton(record, "Change the question"),
      hasPlan && action(".link", "Run on new files", async () => reuse(record, await getPlan())),
      action(
        ".link",
        "Delete this run",
        () => confirm("Delete this run, with its answers and files?") && deleteRun(record),
      ),
    ),
  ];
}

export function askAgainButton(record, label) {
  return action(".link", label, () => {
    const files = sent.get(record.id)?.files;
    const advice = !files && record.files.length > 0 && `Add the files again: ${listed(record.files)}.`;
    compose({ question: record.question, files: files ?? [], plan: null }, advice);
  });
}

export async function deleteRun(record) {
  await request(`runs/${record.id}`, { method: "DELETE" });
  forget(record.id);
  location.hash = "";
  toast("The run was deleted.");
}

function reuse(record, file) {
  const like = record.files.length ? `, with the same columns as ${listed(record.files)}` : "";
  compose(
    { question: record.question, files: [], plan: { path: "plan.json", file } },
    `The plan is attached. Add the new files${like}.`,
  );
}

function copyCurl(record) {
  const beside = [
    record.files.length > 0 && "your files",
    record.planner === "saved" && "the downloaded plan.json",
  ].filter(Boolean);
  const where = beside.length ? ` Run it in the folder with ${listed(beside)}.` : "";
  return copy(curlCommand(record, { info, hasToken: Boolean(currentToken()) }), `Command copied.${where}`);
}
