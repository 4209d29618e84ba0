// Making a click land on what the person aimed at, although the page redraws itself.

const CLICKABLE = "button, a[href], label, summary, [type=checkbox]";
const postponed = new Map();
let isPressed = false;
let firstClickKey = null;

/**
 * Calls `draw` now or, while a control is being pressed, once its click has been delivered.
 * A browser drops the click if the control is replaced or moved between press and release.
 * Of the calls that wait with the same `key`, only the last is made.
 */
export function afterPress(key, draw) {
  if (isPressed) postponed.set(key, draw);
  else draw();
}

function onPress(event) {
  const isPrimary = event.type === "keydown" ? event.key === " " : event.button === 0;
  // The list of a select takes the release for itself.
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

/** The first click of two may remove a row. The second must not hit the row that moves up. */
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
  // The click follows the release in the same task. Only the window's own blur is wanted.
  addEventListener(type, () => setTimeout(release), { capture: type !== "blur" });
}
addEventListener("click", onClick, { capture: true });
