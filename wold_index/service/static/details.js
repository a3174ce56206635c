// The dialog about one item. `view` is what the page shows: {info, query, queryItem, options, items}.

import { byId, latestOnly, rounded } from "./dom.js";
import { showFacts } from "./facts.js";
import { focusCard } from "./grid.js";
import { showPlace } from "./place.js";
import { searchFrom } from "./state.js";
import { showWhy } from "./why.js";

const dialog = byId("details");
const [previous, next] = ["previous", "next"].map((part) => byId(`details-${part}`));
const begin = latestOnly();

export const closeDetails = () => dialog.close();

byId("details-close").onclick = closeDetails;
dialog.addEventListener("click", ({ target }) => target === dialog && closeDetails()); // the backdrop
dialog.addEventListener("keydown", (event) => {
  if (!event.altKey && !event.metaKey) ({ ArrowLeft: previous, ArrowRight: next })[event.key]?.click();
});

/** `item` is one of the view's, or else the query itself. */
export function showDetails(view, item) {
  const signal = begin();
  const at = view.items.indexOf(item);
  const isHit = "distance" in item;
  byId("details-title").textContent = item.id;
  byId("details-note").textContent = isHit ? noteOn(item, at) : "";
  for (const [button, other] of [[previous, view.items[at - 1]], [next, view.items[at + 1]]]) {
    button.hidden = at < 0;
    button.ariaDisabled = String(!other); // a disabled button would drop the focus
    button.onclick = () => other && showDetails(view, other);
  }
  byId("details-search").onclick = () => {
    closeDetails();
    searchFrom(item.id);
  };
  dialog.onclose = () => at >= 0 && !dialog.open && focusCard(at);
  byId("why").hidden = !isHit;
  byId("place").hidden = view.info.vectors_only;
  if (isHit) showWhy(view, item, signal);
  if (!view.info.vectors_only) showPlace(view, item, signal);
  showFacts(item, signal);
  if (!dialog.open) dialog.showModal();
}

function noteOn({ distance, angle, scale }, at) {
  const parts = [`Hit ${at + 1}`, `distance ${rounded(distance)}`];
  if (angle) parts.push(`query turned by ${Math.round(angle)}°`);
  if (scale && scale !== 1) parts.push(`query zoomed ${scale}×`);
  return parts.join(" · ");
}
