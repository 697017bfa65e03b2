// A chart: its image at once, and in its place the interactive figure when plotly.js has loaded.

import { artefactPath, getBlob, getJson } from "./api.js";
import { fill, h } from "./dom.js";
import { chartEditor, editButton } from "./editors.js";
import { action } from "./notices.js";
import { artefactButton } from "./saving.js";

const PLOTLY = "static/plotly.min.js";
// plotly.js adds its map library's styles unless an element has this id. No chart here is a map.
const MAP_STYLES_ID = "17ae9e42e4fa3e7c06fe95ec91b1119e5a4c05dc79afabe050bbaba88da47580";
const NARROWEST_PLOT = 170;

let loading;

/** `words` name its downloads. Without `imageUrl`, the image is fetched. */
export function chartView(record, step, words, imageUrl, button) {
  const { image, table, figure } = step.artefacts;
  const picture = h("img", { src: imageUrl, alt: step.reading || `The chart of step ${step.id}` });
  if (!imageUrl) {
    getBlob(artefactPath(record, image)).then(
      (blob) => (picture.src = URL.createObjectURL(blob)),
      () => {},
    );
  }
  const [stage, form] = [h("div.stage", picture), h("div")];
  const isEditable = record.kept && record.plan.steps.some(({ id, chart }) => id === step.id && chart);
  const caption = h(
    "figcaption.caption",
    button ?? (image && artefactButton("Download image", record, image, words)),
    table && artefactButton("Download CSV", record, table, words),
    isEditable && editButton("Edit chart", form, (close) => chartEditor(record, step, close)),
  );
  // If anything fails, the image stays, and it shows the same thing.
  if (figure) {
    bringToLife(stage, caption, artefactPath(record, figure)).catch(() => stage.querySelector(".plot")?.remove());
  }
  return [h("figure.chart", stage, caption), form];
}

async function bringToLife(stage, caption, path) {
  const [{ data, layout }, Plotly] = await Promise.all([getJson(path), loadPlotly()]);
  if (!stage.isConnected) return;
  const { title, margin, width, height } = layout;
  const words = plainText(title.text);
  // The title is set by the page, where it can wrap. Room stays for a legend or panel titles above the plot.
  const top =
    (layout.showlegend && layout.legend.orientation === "h" ? 24 : 0) + (layout.annotations.length ? 24 : 0) + 16;
  // Networks, heatmaps and panels have labels placed for their full size, so they shrink whole rather than crowd.
  const types = data.map(({ type }) => type);
  const isDense = layout.xaxis2 || types.includes("heatmap") || !(layout.xaxis.anchor || types.includes("pie"));
  const hasRows = Boolean(layout.yaxis.ticktext) && !layout.yaxis.showgrid;
  // Below this width the names of categories would overprint, so the chart scrolls instead.
  const narrowest = Math.max(layout.meta?.min_width ?? 0, isDense ? 0 : margin.l + NARROWEST_PLOT);
  const fit = () => {
    const drawn = Math.max(stage.clientWidth, narrowest, isDense ? 0.7 * width : 0);
    const share = isDense || hasRows ? 1 : Math.min(1, 0.5 + (0.4 * drawn) / width);
    return { width: drawn, height: Math.max((height - margin.t) * share, 300) + top };
  };
  const dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom"; // A finger must still scroll the page.
  const font = { ...layout.font, family: getComputedStyle(stage).fontFamily, size: 14 };
  // The left margin grows by itself for its labels. A row's value stands to the right of its bar.
  const margins = { ...margin, t: top, l: Math.min(margin.l, 60), r: hasRows ? 44 : 16 };
  const shown = { ...layout, ...fit(), font, title: { text: "" }, margin: margins, dragmode };
  const plot = h("div.plot", { role: "img", "aria-label": words });
  stage.append(plot);
  await Plotly.newPlot(plot, data, shown, { displayModeBar: false, showTips: false });
  stage.firstChild.remove();
  const more = h("span.hint", "Scroll sideways for the rest");
  stage.before(h("p.chart-title", words));
  caption.prepend(more, zoomReset(plot, Plotly, dragmode));

  const watcher = new ResizeObserver(() => {
    if (!stage.isConnected) {
      watcher.disconnect();
      return Plotly.purge(plot);
    }
    const size = fit();
    const scrolls = narrowest > stage.clientWidth;
    const scale = scrolls ? 1 : stage.clientWidth / size.width;
    stage.classList.toggle("scrolls", scrolls);
    more.hidden = !scrolls;
    if (size.width !== plot.layout.width) Plotly.relayout(plot, size);
    plot.style.transform = `scale(${scale})`;
    requestAnimationFrame(() => (stage.style.height = scrolls ? "" : `${size.height * scale}px`));
  });
  watcher.observe(stage);
}

/** A hint, which gives way to a button once the chart is zoomed. */
function zoomReset(plot, Plotly, dragmode) {
  const hint = dragmode ? "Hover for values, drag to zoom" : "Tap for values";
  const place = h("span.hint", hint);
  const axes = Object.keys(plot.layout).filter((key) => /^[xy]axis/.test(key));
  const whole = Object.fromEntries(axes.map((axis) => [`${axis}.range`, plot.layout[axis].range?.slice()]));
  const reset = action(".link", "Reset zoom", () => Plotly.relayout(plot, structuredClone(whole)));
  plot.on("plotly_relayout", (changed) => {
    if (!("width" in changed)) fill(place, Object.keys(changed).some((key) => key.endsWith("]")) ? reset : hint);
  });
  return place;
}

/** Undo the escaping of tools/charts/figure.py. */
function plainText(text) {
  const plain = { "<br>": " ", "&lt;": "<", "&gt;": ">", "&#36;": "$", "&amp;": "&" };
  return text.replace(/<br>|&(?:lt|gt|#36|amp);/g, (found) => plain[found]);
}

function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const policy = globalThis.trustedTypes?.createPolicy("plotly-loader", { createScriptURL: () => PLOTLY });
    const script = h("script", { id: MAP_STYLES_ID, onload: () => resolve(globalThis.Plotly), onerror: reject });
    script.src = policy?.createScriptURL("") ?? PLOTLY;
    document.head.append(script);
  });
  return loading;
}
