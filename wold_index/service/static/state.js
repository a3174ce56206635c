// What is shown. It lives in the address, so that Back, reloading and links work. An uploaded
// file cannot, so the address only numbers it.

const KEPT_UPLOADS = 8;
const uploads = new Map();
const OPTIONS = ["ranking", "k", "rotation_invariant", "scales", "colour", "expand", "group_by", "where"];
let listener;

export const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function watch(onChange) {
  listener = onChange;
  addEventListener("popstate", onChange);
}

/** Apply `changes`, in which undefined removes a value. */
export function change(changes) {
  const entries = Object.entries({ ...state(), ...changes }).filter(([, value]) => value !== undefined);
  const hash = `#${new URLSearchParams(entries)}`;
  if (hash !== (location.hash || "#")) history.pushState(null, "", hash);
  listener();
}

/** Go to another query, or to none, with the same options. */
function go(changes) {
  const others = Object.keys(state()).filter((name) => !OPTIONS.includes(name));
  change({ ...Object.fromEntries(others.map((name) => [name, undefined])), ...changes });
}

export const browse = () => go({});
export const searchFrom = (id) => go({ id });

export function searchFor(file) {
  const upload = Math.random().toString(36).slice(2, 8);
  uploads.set(upload, file);
  if (uploads.size > KEPT_UPLOADS) uploads.delete(uploads.keys().next().value);
  go({ upload });
}

/** {id}, {file, box} or, while browsing, null. */
export function currentQuery() {
  const { id, upload, box } = state();
  if (id) return { id };
  return uploads.has(upload) ? { file: uploads.get(upload), box: box?.split(",").map(Number) } : null;
}
