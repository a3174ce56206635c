// Where an item lies in its picture, with the other hits there and the similarity map as a layer.

import * as api from "./api.js";
import { byId, latestOnly, make, place, rounded, shape, showBlob } from "./dom.js";

const SIDE = 1280;
const [body, legend, mapOn] = ["place-body", "map-legend", "map-on"].map(byId);
const beginMap = latestOnly();

export async function showPlace(view, item, signal) {
  const canMap = Boolean(view.query && view.info.tile);
  const frame = make("div.frame.waiting");
  const layer = make("img.layer", { alt: "Similarity map", hidden: true });
  const showLayer = () => showMap(view, item, frame, layer, canMap && mapOn.checked);
  body.replaceChildren(frame);
  byId("map-switch").hidden = !canMap;
  legend.replaceChildren();
  mapOn.onchange = null;
  beginMap();
  try {
    const { blob, size } = await api.source(item.source, SIDE, signal);
    const picture = make("img", { alt: item.source, draggable: false });
    await showBlob(picture, blob);
    signal.throwIfAborted();
    shape(frame, size);
    frame.classList.remove("waiting");
    frame.append(picture, layer, ...outlines(view, item, size));
  } catch (error) {
    if (signal.aborted) return;
    byId("map-switch").hidden = true;
    return body.replaceChildren(make("p.absent", {}, error.message));
  }
  mapOn.onchange = showLayer;
  showLayer();
}

function outlines({ items, query, queryItem }, item, size) {
  if (item.box[2] === size[0] && item.box[3] === size[1]) return [];
  const others = query ? [...items, queryItem].filter((other) => other?.source === item.source && other !== item) : [];
  return [...others, item].map((each) => {
    const label = query && make("span", {}, each === queryItem ? "query" : String(items.indexOf(each) + 1));
    const outline = make(`div.outline${each === item ? ".own" : each === queryItem ? ".query" : ""}`, {}, label);
    place(outline, each.box, size);
    return outline;
  });
}

async function showMap({ query, options }, { source }, frame, layer, wanted) {
  const signal = beginMap();
  layer.hidden = true;
  frame.classList.remove("mapped");
  legend.replaceChildren(...(wanted ? [make("p.faint", { role: "status" }, "Comparing every tile…")] : []));
  if (!wanted) return;
  try {
    const { ranking, rotation_invariant, scales, colour, where } = options;
    const asked = { ranking, rotation_invariant, scales, colour, where, source, size: SIDE };
    const { blob, distances, colours } = await api.map(query, asked, signal);
    await showBlob(layer, blob);
    signal.throwIfAborted();
    layer.hidden = false;
    frame.classList.add("mapped");
    const ramp = make("span.ramp");
    ramp.style.background = `linear-gradient(to right, ${colours})`;
    const [near, far] = distances.map(rounded);
    legend.replaceChildren(make("p.faint.scale", {}, `most alike ${near}`, ramp, `${far} least`));
  } catch (error) {
    if (!signal.aborted) legend.replaceChildren(make("p.problem", { role: "alert" }, error.message));
  }
}
