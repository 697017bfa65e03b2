// What can be done with a conversation, and with one of its turns.

import { getBlob } from "./api.js";
import { reword } from "./composer.js";
import { curlCommand } from "./curl.js";
import { h } from "./dom.js";
import { deleteConversation } from "./history.js";
import { action } from "./notices.js";
import { replyText, requestOf } from "./record.js";
import { copy, download } from "./saving.js";
import { info } from "./server.js";
import { currentToken } from "./token.js";
import { fileName, listed } from "./words.js";

const FORMATS = { html: "Web page", pdf: "PDF", xlsx: "Excel workbook", ipynb: "Notebook" };

const list = (...buttons) =>
  h(
    "ul.actions",
    buttons.filter(Boolean).map((button) => h("li", button)),
  );

export function conversationActions(thread) {
  const save = async (format) => {
    if (thread.isBusy) throw new Error("Wait for the answer, then export.");
    const report = await getBlob(`runs/${thread.turns.at(-1).id}/export/${format}`);
    await download(report, `${fileName(thread.entry.question)}.${format}`);
  };
  const remove = async () => (await deleteConversation(thread.entry)) && location.replace("#");
  return [
    h(
      "section",
      h("h2.rubric", "Export"),
      list(...Object.entries(FORMATS).map(([format, label]) => action(".link.download", label, () => save(format)))),
    ),
    h(
      "section",
      h("h2.rubric", "Conversation"),
      list(
        action(".link", "Copy link", () => copy(location.href, "Link copied.")),
        action(".link", "Delete conversation", remove),
      ),
    ),
  ];
}

/** `added` are the files that a follow-up brought. */
export function turnActions(record, added) {
  const hasPlan = record.plan?.steps.length > 0;
  return list(
    changeButton(record),
    hasPlan && action(".link", "Run on new files", () => (location.hash = `#plan=${record.id}`)),
    hasPlan &&
      action(".link", "Download plan", async () => download(await getBlob(`runs/${record.id}/plan`), "plan.json")),
    record.answers.length > 0 && action(".link", "Copy JSON", () => copy(replyText(record), "JSON copied.")),
    action(".link", "Copy curl", () => copyCurl(record, added)),
  );
}

export function changeButton(record) {
  const advice = record.planner === "saved" && "It will be planned anew, without the saved plan or your edits.";
  return action(".link", "Change the question", () => reword(requestOf(record), advice));
}

function copyCurl(record, added) {
  // A saved plan stands alone, so it needs no earlier turn.
  const isSaved = record.planner === "saved";
  const after = isSaved ? null : record.after;
  const files = after ? added : record.files;
  const beside = [files.length > 0 && "your files", isSaved && "the downloaded plan.json"].filter(Boolean);
  const where = beside.length ? ` Run it in the folder with ${listed(beside)}.` : "";
  const command = curlCommand({ ...record, after, files }, { info, hasToken: Boolean(currentToken()) });
  return copy(command, `Command copied.${where}`);
}
