// The review queue, which takes a reviewer through the unsigned exams.

import { fill, h } from "../ui/dom.js";

export async function queueView(root) {
  fill(root, h("h1", "Review queue"));
}
