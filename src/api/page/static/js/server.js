// What this server can do: the planner's badge, and the note about it on the first page.

import { getJson } from "./api.js";
import { byId, fill, h } from "./dom.js";

/** The reply of /info, once it has come. */
export let info = null;

export async function loadInfo() {
  if (info) return;
  info = await getJson("info");
  fill(byId("planner"), info.model ? `Planner: ${info.model}` : "Planner: builtin");
  fill(byId("about-text"), describe());
  byId("planner").hidden = byId("about").hidden = false;
  byId("model-options").hidden = !info.model;
  byId("deadline").placeholder = info.deadline;
}

function describe() {
  const planner = info.model
    ? [
        h(
          "p",
          h("strong", info.model),
          " reads your questions and writes the programs. They run here, on all of your data.",
        ),
      ]
    : [
        h(
          "p",
          "No model is set, so the ",
          h("strong", "builtin planner"),
          " answers plain questions and declines the rest.",
        ),
        h(
          "p",
          "For open questions and reports, start the server with ",
          h("code", "OPENAI_API_KEY"),
          " or ",
          h("code", "OPENAI_BASE_URL"),
          ".",
        ),
      ];
  return [
    planner,
    !info.python && h("p", "Python steps are refused, because this machine has no sandbox."),
    h("p", `Uploads may total ${info.max_upload_mb.toLocaleString("en")} MB.`),
  ];
}
