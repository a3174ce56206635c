// The panel that shows the query.

import * as api from "./api.js";
import { BoxPicker } from "./box.js";
import { byId, latestOnly, shape, showBlob } from "./dom.js";
import { change } from "./state.js";

const SIDE = 768;
const [frame, image, hint] = ["frame", "image", "hint"].map((part) => byId(`query-${part}`));
const picker = new BoxPicker(frame, byId("query-box"), (box) => change({ box: box?.join(",") }));
const begin = latestOnly();
let shown = {};

byId("box-clear").onclick = () => {
  frame.focus();
  change({ box: undefined });
};

export async function showQuery(query) {
  byId("query-empty").hidden = Boolean(query);
  byId("query-shown").hidden = byId("query-clear").hidden = !query;
  byId("box-clear").hidden = !query?.box;
  const signal = begin();
  if (!query) return;
  const subject = query.file ?? query.id;
  byId("query-name").textContent = query.file?.name ?? query.id;
  try {
    if (subject !== shown.subject) await load(query, signal);
    picker.show(query.file && shown.size, query.box);
    hint.textContent = hintFor(query, shown.size);
  } catch {
    if (!signal.aborted) frame.hidden = true; // the results say what is wrong
  }
}

async function load({ file, id }, signal) {
  shown = {};
  picker.show();
  hint.textContent = "";
  frame.hidden = false;
  frame.classList.add("waiting");
  const { blob, size } = await (file ? api.preview(file, SIDE, signal) : api.thumbnail(id, SIDE, signal));
  await showBlob(image, blob);
  signal.throwIfAborted();
  shape(frame, size);
  frame.classList.remove("waiting");
  shown = { subject: file ?? id, size };
}

function hintFor({ file, box }, [width, height]) {
  if (box) return `A box of ${box[2]} × ${box[3]} pixels at ${box[0]}, ${box[1]}.`;
  return `${width} × ${height} pixels.${file ? " Drag a box to search for one part." : ""}`;
}

/** The query's pixels as they are searched for, or null if there are none to show. */
export function queryPicture(box) {
  if (!shown.size) return null;
  const zoom = image.naturalWidth / shown.size[0];
  const part = (box ?? [0, 0, ...shown.size]).map((value) => value * zoom);
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = part.slice(2).map((side) => Math.ceil(side));
  canvas.getContext("2d").drawImage(image, ...part, 0, 0, canvas.width, canvas.height);
  return canvas;
}
