// The entry: set the page up, and show the view that the address names.

import { getBlob } from "./api.js";
import { openComposer, setUpComposer, showError } from "./composer.js";
import { byId } from "./dom.js";
import { readPlan } from "./files.js";
import { forgetAll, showHistory } from "./history.js";
import { showSamples } from "./samples.js";
import { loadInfo } from "./server.js";
import { showThread } from "./thread.js";

let leaving = new AbortController();

/** `#run=ID` is that run's conversation, and `#plan=ID` the first page with that run's plan attached. */
function route() {
  leaving.abort();
  leaving = new AbortController();
  const [, view, id] = /^#(run|plan)=([\w-]+)/.exec(location.hash) ?? [];
  byId("home").hidden = view === "run";
  byId("thread").hidden = view !== "run";
  byId("new").hidden = !view;
  byId("first-question").append(composer);
  byId("thread").replaceChildren();
  document.title = "Analyst";
  if (view === "run") return showThread(id, composer, leaving.signal);
  showHistory();
  const plan = view && (async () => readPlan({ path: "plan.json", file: await getBlob(`runs/${id}/plan`) }));
  openComposer({ key: view ? "plan" : "new", plan }).catch(showError);
}

const composer = byId("asking");
const focusHeading = () => document.querySelector("main > :not([hidden]) h1").focus({ preventScroll: true });

addEventListener("hashchange", () => {
  route();
  scrollTo(0, 0);
  focusHeading();
});
byId("forget").addEventListener("click", () => {
  forgetAll();
  focusHeading();
});
setUpComposer();
route();
Promise.all([loadInfo().then(showHistory), showSamples()]).catch(showError);
