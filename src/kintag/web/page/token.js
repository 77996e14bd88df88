// The memory token. It stays with this tab: not in the address bar, and not in a cookie, which
// every other port of the host would be sent.

import { byId } from "./dom.js";
import { agreed } from "./notices.js";

export const token = () => sessionStorage.getItem("token") ?? "";

function keep(linkOrToken) {
  const given = linkOrToken.split("#token=").at(-1).trim();
  const plain = given.replace(/%(2B|2F|3D)/gi, decodeURIComponent);
  sessionStorage.setItem("token", plain.replace(/[^!-~]/g, "")); // as a header can carry it
}

export function takeTokenFromLink() {
  if (!location.hash.startsWith("#token=")) return;
  keep(location.hash);
  history.replaceState(null, "", location.pathname);
  byId("sign-in").close("yes");
}

/** Whether the user gave another. */
export async function askForToken() {
  const isGiven = await agreed(byId("sign-in"));
  if (isGiven && byId("token").value) keep(byId("token").value);
  byId("token").value = "";
  return isGiven;
}
