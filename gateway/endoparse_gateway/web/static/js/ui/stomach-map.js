// Draws the server's map of the upper-GI sites, and marks each site with its status.

import { labelTitle, wording } from "../text/wording.js";
import { h } from "./dom.js";
import { createSvg } from "./svg.js";

// The mark and text of the statuses that occur only in the room view.
const LIVE_MARKS = { waiting: ["", "Not seen yet"], suggested: ["?", "Only suggested"] };

/**
 * `getStatus` returns a site's status: either one from a report's view, or a key of `LIVE_MARKS`.
 */
export function stomachMap(getStatus) {
  const marks = { ...wording.site_marks, ...LIVE_MARKS };
  const map = createSvg(wording.stomach_map);
  for (const site of map.querySelectorAll("[data-site]")) {
    const status = getStatus(site.dataset.site);
    const [mark, word] = marks[status];
    site.setAttribute("class", `site ${status}`);
    site.querySelector("title").textContent = `${labelTitle(site.dataset.site)}: ${word}`;
    site.querySelector("text").append(mark);
  }
  const used = new Set(wording.sites.map(getStatus));
  const keys = Object.entries(marks)
    .filter(([status]) => used.has(status))
    .map(([status, [mark, word]]) => h("span", h(`i.key.${status}`, mark), word));
  const caption = h("figcaption", h("p.legend", keys), h("p", wording.walls_legend));
  return h("figure.stomach", map, caption);
}
