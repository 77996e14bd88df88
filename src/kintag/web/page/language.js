// Wording elements in the chosen language, and again when it changes.

import { element } from "./dom.js";
import { STRINGS } from "./strings.js";

const LANGUAGES = ["en", "zh-Hans"];
const preferred = localStorage.getItem("language") ?? navigator.language;
let language = Number(preferred.startsWith("zh"));

export function wording(key, values = {}) {
  return STRINGS[key][language].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

/** Give an element these words, now and after a change of language. */
export function say(key, values = {}, node = element("span")) {
  Object.assign(node.dataset, { say: key, values: JSON.stringify(values) });
  node.textContent = wording(key, values);
  return node;
}

export function translate() {
  document.documentElement.lang = LANGUAGES[language];
  for (const node of document.querySelectorAll("[data-say]")) {
    say(node.dataset.say, JSON.parse(node.dataset.values ?? "{}"), node);
  }
  for (const node of document.querySelectorAll("[data-say-label]")) {
    node.ariaLabel = node.placeholder = wording(node.dataset.sayLabel);
  }
}

export function switchLanguage() {
  language = 1 - language;
  localStorage.setItem("language", LANGUAGES[language]);
  translate();
}
