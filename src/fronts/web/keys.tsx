// A key presses or focuses the visible control that names it in `aria-keyshortcuts`.
import { Fragment } from "preact";
import { useRef } from "preact/hooks";
import { Icon } from "./icons.tsx";
import { focusView } from "./scroll-and-focus.ts";

const KEYS = [
  ["j k", "Next and previous in the list"],
  ["Enter", "Open it"],
  ["/", "Search the list"],
  ["i", "Write to this agent"],
  ["a", "Go to the first request"],
  ["u", "Up to the parent"],
  ["c d t $", "Conversation, changes, timeline, cost"],
  ["w", "The running workflow"],
  ["h", "All trees"],
  ["n", "New task"],
  ["Esc", "Leave a text box"],
];

const FIELDS = "input:not([type=checkbox]), textarea, select";

function visible(selector: string): HTMLElement[] {
  return [...document.querySelectorAll<HTMLElement>(selector)].filter((element) => element.offsetParent !== null);
}

function moveInList(by: number): void {
  const items = visible("[data-item]");
  const focused = items.indexOf(document.activeElement as HTMLElement);
  const from = focused >= 0 ? focused : items.findIndex((item) => item.ariaCurrent === "page");
  items[Math.max(0, from + by)]?.focus();
}

/** Space also presses a control, and a request scrolls by itself. */
function isForScrolling({ key, target }: KeyboardEvent): boolean {
  const isIn = (selector: string) => target instanceof Element && target.closest(selector) !== null;
  if (key === " ") return !isIn("button, summary, input, .request");
  return /^(PageUp|PageDown|Home|End|ArrowUp|ArrowDown)$/.test(key) && !isIn(".request");
}

export function listenForKeys(): void {
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.metaKey || event.ctrlKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (target instanceof HTMLElement && target.matches(FIELDS)) {
      if (key !== "Escape" || event.isComposing) return;
      // Some browsers would also empty a search box.
      event.preventDefault();
      return target.blur();
    }
    if (isForScrolling(event)) return focusView();
    if (key === "j" || key === "k") return moveInList(key === "j" ? 1 : -1);
    const [control] = visible(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
    if (!control) return;
    event.preventDefault();
    if (control.matches("a, button")) control.click();
    else control.focus();
  });
}

export function KeyHelp() {
  const dialog = useRef<HTMLDialogElement>(null);
  return (
    <>
      <button
        type="button"
        class="quiet wide-only"
        aria-label="Keyboard shortcuts"
        aria-keyshortcuts="?"
        onClick={() => dialog.current?.showModal()}
      >
        <Icon name="keys" />
      </button>
      <dialog ref={dialog} aria-label="Keyboard shortcuts">
        <header>
          <h2>Keyboard shortcuts</h2>
          <button type="button" class="quiet" aria-label="Close" onClick={() => dialog.current?.close()}>
            <Icon name="cross" />
          </button>
        </header>
        <dl>
          {KEYS.map(([keys = "", meaning]) => (
            <Fragment key={keys}>
              <dt>
                {keys.split(" ").map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dt>
              <dd>{meaning}</dd>
            </Fragment>
          ))}
        </dl>
      </dialog>
    </>
  );
}
