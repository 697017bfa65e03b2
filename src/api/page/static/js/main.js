// The entry: set the page up, and show the view that the address names.

import { setUpComposer, showError } from "./composer.js";
import { byId } from "./dom.js";
import { forgetAll, showRecent } from "./recent.js";
import { showRun } from "./run.js";
import { showSamples } from "./samples.js";
import { loadInfo } from "./server.js";

let leaving = new AbortController();

function route() {
  leaving.abort();
  leaving = new AbortController();
  const id = /^#run=([\w-]+)/.exec(location.hash)?.[1];
  byId("home").hidden = Boolean(id);
  byId("run").hidden = byId("new").hidden = !id;
  byId("run").replaceChildren();
  document.title = "Analyst";
  if (id) showRun(id, leaving.signal);
  else showRecent();
}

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
Promise.all([loadInfo(), showSamples()]).catch(showError);
