// The second click of a double click does nothing. It would repeat the action, or hit the button that has just taken
// the first one's place, such as Start after Stop.
const WITHIN_MS = 500;
const WITHIN_PIXELS = 6;

let last: MouseEvent | undefined;

function isRepeat(click: MouseEvent): boolean {
  if (!last || click.timeStamp - last.timeStamp > WITHIN_MS) return false;
  return Math.hypot(click.clientX - last.clientX, click.clientY - last.clientY) <= WITHIN_PIXELS;
}

export function ignoreDoubleClicks(): void {
  const onClick = (click: MouseEvent): void => {
    // A key press makes a click with no count and no place.
    if (click.detail === 0 || !(click.target as Element).closest("button")) return;
    if (!isRepeat(click)) {
      last = click;
      return;
    }
    click.preventDefault();
    click.stopPropagation();
  };
  document.addEventListener("click", onClick, { capture: true });
}
