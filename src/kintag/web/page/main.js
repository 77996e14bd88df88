// Starting the page.

import * as api from "./api.js";
import { startAudit } from "./audit.js";
import { startReview } from "./controls.js";
import { startCorrections } from "./corrections.js";
import { byId } from "./dom.js";
import { switchLanguage, translate } from "./language.js";
import { refreshModel } from "./model.js";
import { action } from "./notices.js";
import { startSuggest } from "./suggest.js";
import { showTab } from "./tabs.js";
import { applyTheme, switchTheme } from "./theme.js";
import { takeTokenFromLink } from "./token.js";

takeTokenFromLink();
addEventListener("hashchange", takeTokenFromLink);
applyTheme();
translate();
byId("theme").onclick = switchTheme;
byId("language").onclick = switchLanguage;
for (const tab of document.querySelectorAll("[data-tab]")) tab.onclick = () => showTab(tab.dataset.tab);
startReview();
startSuggest();
startAudit();
startCorrections();
showTab("review");
byId("report").focus();
action(byId("task"), async () => {
  await refreshModel();
  await api.corrections(); // asks for the token now, rather than at the first save
})();
