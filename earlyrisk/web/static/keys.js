// The keyboard's shortcuts. No single key gives a verdict, since a reviewer may start typing a note at any time.

let chosen = null; // the button that a digit has just focused

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const main = document.querySelector("main");
  if (key === "Escape" && target.matches("input, textarea")) return main.focus({ preventScroll: true });
  if (key === "Enter" && event.repeat && target.matches("button")) return event.preventDefault();
  const typing = target.matches("input:not([type=checkbox]), textarea, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || key.length > 1) return;
  if (key === " " && target !== chosen) return; // it scrolls, or presses a button that was reached by Tab

  const shortcut = main.querySelector(`[aria-keyshortcuts="${CSS.escape(key.toUpperCase())}"]`);
  if (!shortcut) return document.getElementById("note")?.focus(); // the letter lands in the note
  event.preventDefault();
  if (/\d/.test(key)) (chosen = shortcut).focus();
  else if (!event.repeat) shortcut.click();
});
