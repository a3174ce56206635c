// The bearer token: asked for once, and kept for this tab alone.

import { byId } from "./dom.js";

const KEY = "wold_index token";
let asking;

export function authorization() {
  const token = sessionStorage.getItem(KEY);
  return token ? { Authorization: `Bearer ${token}` } : {};
}

/** Resolves to whether a token was entered. Requests that fail together share one dialog. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const dialog = byId("token");
    byId("token-problem").textContent = sessionStorage.getItem(KEY) ? "That token is wrong." : "";
    byId("token-form").onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY, byId("token-value").value.trim());
      dialog.close("entered");
    };
    dialog.onclose = () => {
      byId("token-value").value = "";
      asking = undefined;
      resolve(dialog.returnValue === "entered");
    };
    dialog.returnValue = "";
    dialog.showModal();
  });
  return asking;
}
