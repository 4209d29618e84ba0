// The printed report's map of the upper-GI sites, marked with what is known of each.

import { h } from "./dom.js";
import { labelTitle, wording } from "./wording.js";

// These statuses occur only while a procedure goes on. Each has a mark and a text.
const LIVE_MARKS = { waiting: ["", "Not seen yet"], suggested: ["?", "Only suggested"] };

/** `statusOf` gives a site's status: one that a report's view has, or a key of `LIVE_MARKS`. */
export function stomachMap(statusOf) {
  const marks = { ...wording.site_marks, ...LIVE_MARKS };
  const map = drawn(wording.stomach_map);
  for (const site of map.querySelectorAll("[data-site]")) {
    const status = statusOf(site.dataset.site);
    const [mark, word] = marks[status];
    site.setAttribute("class", `site ${status}`);
    site.querySelector("title").textContent = `${labelTitle(site.dataset.site)}: ${word}`;
    site.querySelector("text").append(mark);
  }
  const used = new Set(wording.sites.map(statusOf));
  const keys = Object.entries(marks)
    .filter(([status]) => used.has(status))
    .map(([status, [mark, word]]) => h("span", h(`i.key.${status}`, mark), word));
  const caption = h("figcaption", h("p.legend", keys), h("p", wording.walls_legend));
  return h("figure.stomach", map, caption);
}

function drawn([tag, attributes, text, children]) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(text, ...children.map(drawn));
  return element;
}
