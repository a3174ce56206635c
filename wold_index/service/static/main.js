// Show the state: a page of the collection, or the hits of a query.

import * as api from "./api.js";
import { closeDetails, showDetails } from "./details.js";
import { byId, count, counted, latestOnly } from "./dom.js";
import { focusCard, showGrid } from "./grid.js";
import { onImage } from "./intake.js";
import { showOptions } from "./options.js";
import { showQuery } from "./query.js";
import { browse, change, currentQuery, searchFor, searchFrom, state, watch } from "./state.js";
import { clearWhere, currentWhere, showWhere } from "./where.js";

const begin = latestOnly();

async function show() {
  const signal = begin();
  const query = currentQuery();
  closeDetails();
  showQuery(query);
  byId("results").ariaBusy = "true";
  byId("heading").textContent = query ? "Similar textures" : "Collection";
  byId("status").textContent = query ? "Searching…" : "Loading…";
  byId("notice").hidden = true;
  byId("browse").hidden = !query;
  byId("paging").hidden ||= Boolean(query);
  try {
    const info = await api.info(signal);
    showAbout(info);
    showWhere(info.columns);
    const options = { ...showOptions(info, query), where: currentWhere() };
    const [items, stored] = await Promise.all([
      query ? findHits(query, options, signal) : findPage(options, signal),
      query?.id && api.items(query, signal),
    ]);
    showView({ info, query, queryItem: stored?.items[0], options, items });
  } catch (error) {
    if (signal.aborted) return;
    showGrid([]);
    byId("status").textContent = "";
    byId("paging").hidden = byId("query-details").hidden = true;
    showNotice(query ? "This search failed" : "The collection cannot be shown", error.message, ["Try again", show]);
  }
  byId("results").ariaBusy = "false";
}

async function findHits(query, options, signal) {
  const start = performance.now();
  const hits = await api.search(query, options, signal);
  const time = Math.max(1, Math.round(performance.now() - start));
  byId("status").textContent = `${counted(hits.length, "hit")} in ${count(time)} ms, nearest first`;
  return hits;
}

async function findPage({ k, where }, signal) {
  const offset = Number(state().offset ?? 0);
  const { shuffle } = state();
  const { total, items } = await api.items({ where, offset, shuffle, limit: k }, signal);
  const span = `${count(offset + 1)}–${count(offset + items.length)} of ${counted(total, "item")}`;
  byId("status").textContent = items.length ? span + (shuffle ? ", shuffled" : "") : "";
  byId("paging").hidden = !total;
  const lastPage = Math.max(0, Math.ceil(total / k) - 1) * k;
  turnsTo(byId("previous"), offset > 0, Math.min(Math.max(0, offset - k), lastPage));
  turnsTo(byId("next"), offset + k < total, offset + k);
  return items;
}

function turnsTo(button, possible, offset) {
  button.ariaDisabled = String(!possible);
  button.onclick = () => possible && change({ offset: offset || undefined });
}

function showView(view) {
  const { info, queryItem, options, items } = view;
  showGrid(items, {
    hasPictures: !info.vectors_only,
    onPick: (item) => searchFrom(item.id),
    onDetails: (at) => showDetails(view, items[at]),
  });
  byId("query-details").hidden = !queryItem;
  byId("query-details").onclick = () => showDetails(view, queryItem);
  if (items.length) return;
  if (!info.items) showNotice("This index is empty", "Add pictures with wold-index add.", ["Look again", show]);
  else if (options.where) showNotice("Nothing matches", "No item passes these conditions.", ["Remove them", clearWhere]);
  else showNotice("Nothing more to show", "There are no other items.", ["Start again", browse]);
}

function showNotice(title, text, [label, action]) {
  byId("notice-title").textContent = title;
  byId("notice-text").textContent = text;
  Object.assign(byId("notice-action"), { textContent: label, onclick: action });
  byId("notice").hidden = false;
}

function showAbout({ items, tile, vectors_only }) {
  const noun = vectors_only ? "vector" : tile ? "tile" : "item";
  byId("about").textContent = counted(items, noun) + (tile ? ` of ${tile} × ${tile}` : "");
}

function andFocus(action) {
  return () => {
    byId("results").focus({ preventScroll: true }); // the button is about to be hidden
    action();
  };
}

let lastQuery;
watch(() => {
  const { id, upload } = state();
  if ((id ?? upload) !== lastQuery) scrollTo(0, 0);
  lastQuery = id ?? upload;
  show();
});
onImage(searchFor);
byId("browse").onclick = byId("query-clear").onclick = andFocus(browse);
byId("shuffle").onclick = () => change({ shuffle: Math.floor(Math.random() * 1e6), offset: undefined });
byId("skip").onclick = () => focusCard(0);
const wide = matchMedia("(min-width: 761px)");
(wide.onchange = () => (byId("options-panel").open = wide.matches))();
show();
