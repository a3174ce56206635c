// The form of ranking options.

import { byId } from "./dom.js";
import { change, state } from "./state.js";

const form = byId("options");
const WHEN_CHECKED = {
  rotation_invariant: true,
  scales: [0.5, 0.707, 1, 1.414, 2],
  colour: 1,
  expand: true,
  group_by: "source",
};

form.addEventListener("change", ({ target }) => {
  const value = target.type === "checkbox" ? (target.checked ? "on" : undefined) : target.value;
  change({ [target.name]: value, offset: undefined });
});

/** Show the state in the form, and return the options that apply to this index and query. */
export function showOptions(info, query) {
  const now = state();
  const { ranking, k } = form.elements;
  choose(ranking, info.vectors_only ? "gabor" : now.ranking, "fused");
  choose(k, now.k, "48");
  ranking.disabled = info.vectors_only;
  const needsFused = ranking.value !== "fused" && "Needs the fused ranking";
  const obstacles = {
    scales: query?.id && "Needs an uploaded image",
    colour: needsFused,
    expand: needsFused,
  };
  const options = { ranking: ranking.value, k: Math.min(k.value, info.limits.k) };
  for (const [name, value] of Object.entries(WHEN_CHECKED)) {
    const box = form.elements[name];
    box.disabled = Boolean(obstacles[name]);
    box.parentElement.title = obstacles[name] || "";
    box.checked = name in now && !box.disabled;
    if (box.checked) options[name] = value;
  }
  form.elements.group_by.parentElement.hidden = info.vectors_only;
  return options;
}

function choose(select, value, otherwise) {
  select.value = value;
  if (!select.value) select.value = otherwise;
}
