// An item's source, box, metadata and measures, as a list.

import * as api from "./api.js";
import { byId, make } from "./dom.js";
import { asText } from "./json.js";

const NARROW_LETTERS = 16;

export async function showFacts(item, signal) {
  show(item);
  // A hit lacks the measures. If they cannot be had, what it does hold is already shown.
  if (!item.measures) await api.items({ id: item.id }, signal).then((found) => show(found.items[0]), () => {});
}

function show({ source, box, metadata, measures = {} }) {
  const digits = (name) => (name === "lon" || name === "lat" ? 6 : 2);
  const short = (name, value) => (typeof value === "number" ? Number(value.toFixed(digits(name))) : value);
  const facts = [
    ...Object.entries(metadata),
    ["$source", source],
    ...(box ? [["box", `${box[2]} × ${box[3]} at ${box[0]}, ${box[1]}`]] : []),
    ...Object.entries(measures).map(([name, value]) => [`$${name}`, short(name, value)]),
  ];
  byId("facts-body").replaceChildren(...facts.map(([name, value]) => fact(name, asText(value))));
}

function fact(name, text) {
  const kind = Math.max(name.length, text.length) > NARROW_LETTERS ? "div.wide" : "div";
  return make(kind, {}, make("dt", {}, name), make("dd", {}, text));
}
