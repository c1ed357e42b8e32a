// The page's entry point. It reads the embedded data, and builds the views for its kind of result.

import { startTheme } from "./colours.js";
import { compareViews } from "./compare.js";
import { el, heading, part } from "./dom.js";
import { listSections } from "./sections.js";
import { startSelection } from "./selection.js";
import { sweepViews } from "./sweep.js";
import { profilePage } from "./switch.js";
import { tuneViews } from "./tune.js";

/** @type {Page} */
const page = JSON.parse(part("#data").textContent ?? "");

/** @type {Record<Page["kind"], () => Child[]>} */
const viewsByKind = {
  profile: () => profilePage(page),
  sweep: () => sweepViews(page.result),
  compare: () => compareViews(page.result),
  tune: () => tuneViews(page.result),
  plain: () => [heading(page.result.title ?? "", []), el("pre", { class: "card text", tabindex: 0 }, page.text)],
};

startTheme();
startSelection();
part("main").replaceChildren(el("div", "views", ...viewsByKind[page.kind]()));
document.title = `${part("h1").textContent} · opscope`;
listSections();
part("footer").append(
  ...page.notes.map((note) => el("p", "merged", note)),
  el("p", "", `Made by opscope ${page.version}.`),
);
