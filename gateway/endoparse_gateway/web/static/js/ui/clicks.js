// Makes a click reach the control that the user aimed at, even while the page is being redrawn.

const CLICKABLE = "button, a[href], label, summary, [type=checkbox]";
const postponed = new Map();
let isPressed = false;
let firstClickKey = null;

/**
 * Calls `draw` now or, if a control is being pressed, after its click. A browser drops the click if
 * the control is replaced or moved between press and release. If several waiting calls have the
 * same `key`, only the last one is made.
 */
export function afterPress(key, draw) {
  if (isPressed) postponed.set(key, draw);
  else draw();
}

function onPress(event) {
  const isPrimary = event.type === "keydown" ? event.key === " " : event.button === 0;
  // A select's drop-down list swallows the release, so a press on a select would never end.
  if (isPrimary && !event.target.closest("select") && event.target.closest(CLICKABLE)) {
    isPressed = true;
  }
}

function release() {
  isPressed = false;
  const draws = [...postponed.values()];
  postponed.clear();
  for (const draw of draws) draw();
}

/** A double click's first click may remove a row. The second must not hit the row that moves up. */
function onClick(event) {
  const key = event.target.closest("button")?.dataset.key;
  if (event.detail === 1) firstClickKey = key;
  if (event.detail > 1 && key !== firstClickKey) {
    event.preventDefault();
    event.stopPropagation();
  }
}

for (const type of ["pointerdown", "keydown"]) addEventListener(type, onPress, { capture: true });
for (const type of ["pointerup", "pointercancel", "contextmenu", "keyup", "blur"]) {
  // The timeout lets the click come first. Blur is not captured, so only the window's blur counts.
  addEventListener(type, () => setTimeout(release), { capture: type !== "blur" });
}
addEventListener("click", onClick, { capture: true });
