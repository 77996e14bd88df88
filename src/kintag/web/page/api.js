// Calls to the server. Paths are relative, so that the page works behind a proxy's prefix.

import { Problem } from "./notices.js";
import { askForToken, token } from "./token.js";

async function send(method, path, body) {
  const headers = { Authorization: `Bearer ${token()}`, "Content-Type": "application/json" };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Problem("unreachable");
  });
  if (response.ok) return response;
  if (response.status === 401 && (await askForToken())) return send(method, path, body);
  const { detail } = await response.json().catch(() => ({ detail: `HTTP ${response.status}` }));
  throw new Problem("refused", { detail }, response.status);
}

const call = async (...request) => (await send(...request)).json();

export const describe = () => call("GET", "model");
export const tag = async (text, evidence = 0) =>
  (await call("POST", "tag", { texts: [text], evidence })).documents[0];
export const suggest = async (texts) => (await call("POST", "suggest", { texts })).suggestions;
export const audit = async () => (await call("POST", "audit", {})).findings;
export const corrections = async () => (await call("GET", "memory")).corrections;
export const correctionsFile = async () => (await send("GET", "memory/corrections.jsonl")).blob();

/** Gives its id, and whether it is new. One that was in force before isn't ours to undo. */
export async function add(record) {
  const before = await corrections();
  const [{ id }] = (await call("POST", "memory", { documents: [record] })).corrections;
  return { id, isNew: !before.some((own) => own.id === id) };
}

export async function remove(id) {
  await send("DELETE", `memory/${id}`).catch((error) => {
    if (error.status !== 404) throw error;
  });
}
