// The printed report's map of the upper-GI sites, marked with what is known of each.

import { h } from "./dom.js";
import { labelTitle, wording } from "./wording.js";

// A mark as well as a colour, for those who cannot tell the colours apart.
const STATUSES = {
  seen: ["✓", "Seen"],
  missed: ["✕", "Missed"],
  waiting: ["", "Not seen yet"],
  unknown: ["?", "Not measurable"],
  suggested: ["?", "Only suggested"],
  unassessed: ["", "Not assessed"],
};

/** `statusOf` gives a key of `STATUSES` for a site. */
export function stomachMap(statusOf) {
  const map = drawn(wording.stomach_map);
  for (const site of map.querySelectorAll("[data-site]")) {
    const status = statusOf(site.dataset.site);
    const [mark, word] = STATUSES[status];
    site.setAttribute("class", `site ${status}`);
    site.querySelector("title").textContent = `${labelTitle(site.dataset.site)}: ${word}`;
    site.querySelector("text").append(mark);
  }
  const used = new Set(wording.sites.map(statusOf));
  const keys = Object.entries(STATUSES)
    .filter(([status]) => used.has(status))
    .map(([status, [mark, word]]) => h("span", h(`i.key.${status}`, mark), word));
  const walls = Object.entries(wording.walls).map(([k, name]) => `${k.toUpperCase()}: ${name}`);
  return h("figure.stomach", map, h("figcaption", h("p.legend", keys), h("p", walls.join("; "))));
}

function drawn([tag, attributes, text, ...children]) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(text, ...children.map(drawn));
  return element;
}
