// Buttons come, go and move as agents work. One inside `data-guarded` takes a click only if it can have been aimed at.
import { toast } from "./toasts.tsx";

const GUARDED = "[data-guarded] button";
/** How long a button must have been in its place. */
const ARMING_MS = 500;
/** The same, for one that has taken the place where the user has just clicked or tapped. */
const ARMING_AFTER_CLICK_MS = 1200;
/** A hand that rests on a mouse moves it this much. */
const TREMOR_PX = 8;

interface Point {
  x: number;
  y: number;
}

function holds({ left, right, top, bottom }: DOMRect, { x, y }: Point): boolean {
  return x >= left && x <= right && y >= top && y <= bottom;
}

function hasMoved(from: DOMRect, to: DOMRect): boolean {
  return !holds(from, { x: to.left + to.width / 2, y: to.top + to.height / 2 });
}

function guardedAt({ target }: Event): Element | null {
  return target instanceof Element ? target.closest(GUARDED) : null;
}

export class ClickGuard {
  private places = new Map<Element, DOMRect>();
  private readonly arming = new Map<Element, ReturnType<typeof setTimeout>>();
  /** The button that the mouse is meant for, and where both then were. */
  private aim: { button: Element; place: DOMRect; pointer: Point } | undefined;
  private mouse: Point | undefined;
  private lastClick: (Point & { at: number }) | undefined;

  listen(): void {
    const changes = { childList: true, characterData: true, subtree: true };
    new MutationObserver(() => this.disarmMoved()).observe(document.body, changes);
    // What the user moves is no surprise to them.
    for (const type of ["scroll", "resize"]) addEventListener(type, () => this.measure(), true);
    addEventListener("wheel", () => this.forgetAim(), { passive: true });
    document.addEventListener("pointermove", (event) => this.takeAim(event));
    // A finger or a pen aims by itself, wherever the mouse was left.
    document.addEventListener("pointerdown", ({ pointerType }) => pointerType !== "mouse" && this.forgetAim(), true);
    document.addEventListener("click", (event) => this.judge(event), true);
  }

  private measure(): void {
    this.places = new Map(
      Array.from(document.querySelectorAll(GUARDED), (each) => [each, each.getBoundingClientRect()]),
    );
  }

  private disarmMoved(): void {
    const { places: before, lastClick } = this;
    this.measure();
    for (const [button, place] of this.places) {
      const was = before.get(button);
      if (was && !hasMoved(was, place)) continue;
      const isUnderClick =
        lastClick && Date.now() - lastClick.at < ARMING_AFTER_CLICK_MS * 2 && holds(place, lastClick);
      this.disarm(button, isUnderClick ? ARMING_AFTER_CLICK_MS : ARMING_MS);
    }
  }

  private disarm(button: Element, delayMs: number): void {
    const arm = () => {
      this.arming.delete(button);
      button.ariaDisabled = null;
      // After a click the mouse may rest where it was, on the next request, while that is read.
      const { mouse: pointer } = this;
      const place = button.getBoundingClientRect();
      if (pointer && holds(place, pointer)) this.aim ??= { button, place, pointer };
    };
    clearTimeout(this.arming.get(button));
    this.arming.set(button, setTimeout(arm, delayMs));
    button.ariaDisabled = "true";
  }

  private forgetAim(): void {
    this.aim = undefined;
  }

  private takeAim(event: PointerEvent): void {
    if (event.pointerType !== "mouse") return;
    const { aim } = this;
    const pointer = { x: event.clientX, y: event.clientY };
    const button = guardedAt(event);
    this.mouse = pointer;
    const isResting = aim && Math.hypot(pointer.x - aim.pointer.x, pointer.y - aim.pointer.y) <= TREMOR_PX;
    // The aim stays on a button that has left the pointer, until the pointer has really moved.
    if (isResting && button !== aim.button && holds(aim.place, pointer)) return;
    this.aim = button ? { button, place: button.getBoundingClientRect(), pointer } : undefined;
  }

  private judge(event: MouseEvent): void {
    // A key presses the button that has the focus, wherever that is.
    if (event.detail === 0) return;
    const button = guardedAt(event);
    const isSwapped = this.aim !== undefined && this.aim.button !== button;
    this.forgetAim();
    this.lastClick = { x: event.clientX, y: event.clientY, at: Date.now() };
    if (!button || !(isSwapped || event.detail > 1 || this.arming.has(button))) return;
    event.preventDefault();
    event.stopPropagation();
    if (isSwapped) toast("Nothing was done, because another button had moved under the pointer.", "plain");
  }
}
