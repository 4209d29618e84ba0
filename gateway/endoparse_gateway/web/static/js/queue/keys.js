// Passes the keyboard to the queue, except for keys that are held down, doubled or typed in a field.

const DOUBLED_MS = 500;
// When Enter was last pressed, if no other key has been pressed since.
let enterAtMs = -Infinity;

/** `actionFor` gets a key's name in lower case, and returns the key's action if it has one now. */
export function listenForKeys(actionFor, signal) {
  function onKey(event) {
    const { key, target, repeat, timeStamp } = event;
    const isDoubled = key === "Enter" && timeStamp - enterAtMs < DOUBLED_MS;
    enterAtMs = key === "Enter" ? timeStamp : -Infinity;
    const isModified = event.ctrlKey || event.altKey || event.metaKey;
    const isTyping = target.matches("input:not([type=checkbox]), select");
    if (isModified || isTyping || event.defaultPrevented || document.querySelector("dialog"))
      return;
    if (key === "Enter" && target.matches("a, button")) {
      // The browser clicks the control, and would do so again for each repeat.
      if (repeat) event.preventDefault();
      return;
    }
    const action = actionFor(key.toLowerCase());
    if (!action) return;
    event.preventDefault();
    if (action.repeats || !(repeat || isDoubled)) action();
  }
  addEventListener("keydown", onKey, { signal });
}

/** Marks an action that may repeat while its key is held, such as moving through the video. */
export const repeating = (action) => Object.assign(action, { repeats: true });
