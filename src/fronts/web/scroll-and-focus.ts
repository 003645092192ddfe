// Keeps the reader's place, in the scrolling and in the focus, as views and controls come and go.
import { currentVisit } from "./route.ts";
import { inVisit, readStored, writeStored } from "./stored.ts";

/** The part of a view that scrolls. A conversation's is `.scroller`, and keeps its own place, by entry. */
const SHEET = ".page, .sheet";

function onEachChange(listener: () => void): void {
  new MutationObserver(listener).observe(document.body, { childList: true, subtree: true });
}

function focusOn(element: HTMLElement): void {
  if (!element.hasAttribute("tabindex")) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** So that the browser's own keys for scrolling work on it. */
export function focusView(): void {
  const view = document.querySelector<HTMLElement>(`${SHEET}, .scroller`);
  if (view && !view.contains(document.activeElement)) focusOn(view);
}

/** A browser restores only the window's position, and before a view has its content. */
export function keepScrolling(): void {
  let visit = currentVisit();
  let wanted = readStored<number>(inVisit("scroll"));
  const restore = () => {
    const sheet = document.querySelector(SHEET);
    if (!sheet || wanted === undefined) return;
    sheet.scrollTop = wanted;
    if (sheet.scrollTop >= wanted - 1) wanted = undefined;
  };
  const arrive = () => {
    if (visit === currentVisit()) return;
    visit = currentVisit();
    wanted = readStored(inVisit("scroll"));
    if (wanted === undefined) document.querySelector(SHEET)?.scrollTo({ top: 0 });
  };
  const remember = ({ target }: Event) => {
    if (wanted === undefined && target instanceof Element && target.matches(SHEET))
      writeStored(inVisit("scroll"), target.scrollTop);
  };
  const giveUp = () => {
    wanted = undefined;
  };
  onEachChange(restore);
  addEventListener("popstate", arrive);
  addEventListener("scroll", remember, true);
  for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, giveUp, { passive: true });
}

/** When the focused control goes, the focus moves to the next request, or to what held the control. Never to a button. */
export function keepFocus(): void {
  let path: EventTarget[] = [];
  addEventListener("focusin", (event) => {
    path = event.composedPath();
  });
  onEachChange(() => {
    const [last] = path;
    if (!(last instanceof Node) || last.isConnected || document.activeElement !== document.body) return;
    const holder = path.find((each): each is HTMLElement => each instanceof HTMLElement && each.isConnected);
    path = [];
    if (!holder || holder === document.body) return;
    const request = holder.querySelector<HTMLElement>(".request");
    focusOn(request ?? holder);
  });
}
