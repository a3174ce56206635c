// The grid of items or hits. It is one stop for the Tab key, and the arrow keys move inside it.

import { byId, latestOnly, make, rounded } from "./dom.js";
import { noPicture, thumbnail } from "./thumbnail.js";

const grid = byId("grid");
const begin = latestOnly();

grid.addEventListener("focusin", ({ target }) => makeTabStop(target.closest("li")));

grid.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const cards = [...grid.children];
  const at = cards.indexOf(event.target.closest("li"));
  const across = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across };
  const step = { ...steps, Home: -at, End: cards.length - 1 - at }[event.key];
  if (step === undefined && event.key !== "i") return;
  event.preventDefault();
  if (step === undefined) cards[at].querySelector(".more").click();
  else focusCard(at + step);
});

export function showGrid(items, { hasPictures, onPick, onDetails } = {}) {
  const signal = begin();
  const hadFocus = grid.contains(document.activeElement);
  const cards = items.map((item, at) => {
    const picture = hasPictures ? thumbnail(item.id, signal) : make("span.thumb", {}, noPicture());
    return card(item, at, picture, () => onPick(item), () => onDetails(at));
  });
  grid.replaceChildren(...cards);
  byId("keys").hidden = !cards.length;
  makeTabStop(cards[0]);
  if (hadFocus) focusCard(0);
}

export function focusCard(at) {
  (grid.children[at]?.querySelector(".pick") ?? (at ? null : byId("results")))?.focus();
}

function makeTabStop(card) {
  for (const button of grid.querySelectorAll("button")) button.tabIndex = card.contains(button) ? 0 : -1;
}

function card(item, at, picture, pick, details) {
  const isHit = "distance" in item;
  const more = isHit ? "Why?" : "Details";
  return make(
    "li.card",
    {},
    make(
      "button.pick",
      { type: "button", ariaLabel: `Find more like ${item.id}`, title: item.id, onclick: pick },
      picture,
      isHit && make("span.rank", {}, String(at + 1)),
    ),
    make("p.id", { title: item.id }, make("bdi", {}, item.id)),
    make(
      "p.foot",
      {},
      make("span.distance", { title: "Distance" }, isHit ? rounded(item.distance) : ""),
      make("button.more.link", { type: "button", ariaLabel: `${more} ${item.id}`, onclick: details }, more),
    ),
  );
}
