// Why this match: both pictures, both spectra with their peaks, and the distances.

import * as api from "./api.js";
import { byId, counted, make, rounded } from "./dom.js";
import { queryPicture } from "./query.js";
import { noPicture, thumbnail } from "./thumbnail.js";

const COMPONENTS = {
  calibrated: ["Calibrated", "All the evidence, in the metric fitted to this collection"],
  mrsar: ["MRSAR", "How each pixel follows from its neighbours"],
  harmonic: ["Harmonic", "How far the peaks of the spectra are from matching"],
  gabor: ["Gabor", "Energy at 5 scales and 6 orientations"],
  colour: ["Colour", "Mean and spread in CIELAB"],
};

export async function showWhy({ query, items, info }, hit, signal) {
  const sides = make("div.sides");
  byId("why-body").replaceChildren(sides, distances(hit, items));
  if (info.vectors_only) return;
  const pictures = [make("span.thumb", {}, queryPicture(query.box) ?? noPicture()), thumbnail(hit.id, signal)];
  const [ofQuery, ofHit] = ["Query", "This hit"].map((title, i) => side(title, pictures[i]));
  const legend = make(
    "p.faint.legend",
    {},
    make("span.ring", {}, "its own peaks"),
    make("span.cross", {}, "the query's peaks"),
    "A cross in a ring is a match.",
  );
  sides.append(ofQuery.element, ofHit.element, legend);
  try {
    const found = await api.why(query, hit, signal);
    ofQuery.fill(found.query);
    ofHit.fill(found.hit);
  } catch (error) {
    sides.replaceChildren(make("p.problem", { role: "alert" }, error.message));
  }
}

function side(title, picture) {
  const spectrum = make("span.thumb.waiting");
  const note = make("span.faint");
  const harmonicity = make("div.measure", { title: "How surely the texture is periodic" }, "Harmonicity");
  return {
    element: make(
      "figure.side",
      {},
      make("figcaption", {}, make("strong", {}, title), note),
      picture,
      spectrum,
      harmonicity,
    ),
    fill(found) {
      spectrum.classList.remove("waiting");
      spectrum.append(make("img.spectrum", { src: found.spectrum, alt: `${title}: spectrum` }));
      note.textContent = counted(found.peaks.length, "peak");
      harmonicity.append(bar(found.harmonicity), make("span.number", {}, found.harmonicity.toFixed(2)));
    },
  };
}

/** Each kind has its own units, so a bar is drawn against the farthest hit on the page. */
function distances(hit, hits) {
  const rows = Object.entries(COMPONENTS)
    .filter(([name]) => name in hit.components)
    .map(([name, [label, meaning]]) => {
      const distance = hit.components[name];
      const farthest = Math.max(...hits.map((other) => other.components[name]));
      const number = make("span.number", {}, rounded(distance));
      return make("div.measure", { title: meaning }, label, bar(distance / (farthest || 1)), number);
    });
  const note = make("p.faint", {}, "Shorter is closer. A full bar is the farthest of these hits.");
  return make("div.distances", {}, make("h4", {}, "Distances"), ...rows, note);
}

function bar(share) {
  const filled = make("span");
  filled.style.width = `${100 * share}%`;
  return make("span.meter", {}, filled);
}
