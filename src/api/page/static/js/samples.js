// The samples, each of which runs in one click.

import { encodePath, getBlob, getJson } from "./api.js";
import { send, showError } from "./composer.js";
import { byId, fill, h } from "./dom.js";
import { action } from "./notices.js";
import { runLink } from "./record.js";

export async function showSamples() {
  const button = (sample) =>
    action(".sample", [h("strong", sample.title), h("span", sample.summary)], () => run(sample), showError);
  fill(
    byId("samples"),
    (await getJson("static/samples.json")).map((sample) => h("li", button(sample))),
  );
}

async function run({ name, question, files, has_plan }) {
  const load = async (path, folder = "") => ({
    path,
    file: await getBlob(`static/samples/${name}/${folder}${encodePath(path)}`),
  });
  const id = await send({
    question,
    files: await Promise.all(files.map((path) => load(path, "files/"))),
    plan: has_plan ? await load("plan.json") : null,
  });
  location.hash = runLink(id);
}
