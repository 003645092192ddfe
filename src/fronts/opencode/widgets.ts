// The few things that the plugin's dialogs and pages are drawn from.
import { createEffect, createMemo, createSignal, onCleanup } from "solid-js";
import { printable } from "../../base/text.ts";
import { type Colour, element, type Screen } from "./screen.ts";

/** Text that is kept current. Whatever it holds is shown as text. */
export function text(screen: Screen, colour: Colour | (() => Colour), content: string | (() => string), props = {}) {
  const fg = () => screen.colour(typeof colour === "string" ? colour : colour());
  return element("text", { fg, ...props }, () => printable(typeof content === "string" ? content : content()));
}

export const ONE_LINE = { wrapMode: "none", height: 1, flexShrink: 0 };

/** A title, the body, and what the keys do. */
export function frame(
  screen: Screen,
  title: () => string,
  hints: () => (string | false)[],
  ...body: unknown[]
): object {
  return element(
    "box",
    { flexGrow: 1, minHeight: 0, paddingLeft: 2, paddingRight: 2, paddingBottom: 1, gap: 1 },
    text(screen, "plain", title, ONE_LINE),
    ...body,
    text(screen, "muted", () => hints().filter(Boolean).join(" · "), { flexShrink: 0 }),
  );
}

/** Without a `height` it takes the room that is left. */
export function scroller(screen: Screen, layout: { start: "top" | "bottom"; height?: number }, ...content: unknown[]) {
  const { start, height } = layout;
  const room = height ? { height } : { flexGrow: 1, flexBasis: 0, minHeight: 0 };
  const box = element("scrollbox", { ...room, stickyScroll: start === "bottom", stickyStart: start }, ...content);
  const scrollable = box as { height: number; scrollBy(rows: number): void };
  const byPage = (direction: number) => () => scrollable.scrollBy(direction * (scrollable.height - 1));
  screen.bind({
    up: () => scrollable.scrollBy(-1),
    down: () => scrollable.scrollBy(1),
    pageup: byPage(-1),
    pagedown: byPage(1),
  });
  return box;
}

const INPUT_CHARS_MAX = 1_000_000;

/** One line to type in, which has the keyboard. */
export function input(screen: Screen, placeholder: string, onInput: (typed: string) => void) {
  const colours = { textColor: screen.colour("plain"), focusedTextColor: screen.colour("plain") };
  const props = { ...colours, placeholder, placeholderColor: screen.colour("muted"), maxLength: INPUT_CHARS_MAX };
  const field = element("input", { ...props, flexShrink: 0, onInput }) as { value: string; focus(): void };
  // OpenCode moves the focus a moment after a dialog has opened or closed.
  const timer = setTimeout(() => field.focus(), 10);
  onCleanup(() => clearTimeout(timer));
  field.focus();
  return field;
}

/** The time, read again every `everyMs` for as long as `isRunning`. */
export function ticker(everyMs: number, isRunning: () => boolean): () => number {
  const [now, setNow] = createSignal(Date.now());
  const runs = createMemo(isRunning);
  createEffect(() => {
    if (!runs()) return;
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    onCleanup(() => clearInterval(timer));
  });
  return now;
}

/** A line without a `key` is a heading. */
export interface PickerLine {
  key?: string;
  colour: Colour;
  text: string;
  detail?: string;
  right?: string;
}

/** The selection follows its key, so that a key press cannot hit another row when they change order. */
export function picker(
  screen: Screen,
  lines: () => PickerLine[],
  rowsMax: () => number,
  choose: (key: string) => void,
) {
  const all = createMemo(lines);
  const keys = createMemo(() => all().flatMap(({ key }) => key ?? []));
  const [wanted, want] = createSignal({ key: "", index: 0 });
  const selected = createMemo(
    () => keys().find((key) => key === wanted().key) ?? keys()[wanted().index] ?? keys().at(-1),
  );
  const select = (key: string | undefined) => key && want({ key, index: keys().indexOf(key) });
  createEffect(() => selected() !== wanted().key && select(selected()));
  const move = (by: number) => () =>
    select(keys()[Math.max(0, Math.min(keys().length - 1, keys().indexOf(selected() ?? "") + by))]);
  const enter = (key = selected()) => key && choose(key);
  screen.bind({ up: move(-1), down: move(1), pageup: move(-10), pagedown: move(10), return: () => enter() });

  const rows = createMemo(() => Math.max(1, Math.min(rowsMax(), all().length)));
  const top = createMemo(() => {
    const centred = all().findIndex(({ key }) => key === selected()) - Math.floor(rows() / 2);
    return Math.max(0, Math.min(centred, all().length - rows()));
  });
  const row = (_: unknown, offset: number) => {
    const line = () => all()[top() + offset] ?? { colour: "plain" as const, text: "" };
    const isSelected = () => line().key !== undefined && line().key === selected();
    const backgroundColor = () => (isSelected() ? screen.colour("selection") : "transparent");
    return element(
      "box",
      { flexDirection: "row", height: 1, gap: 1, backgroundColor, onMouseUp: () => enter(line().key ?? "") },
      text(
        screen,
        () => line().colour,
        () => `${isSelected() ? "›" : " "} ${line().text}`,
        ONE_LINE,
      ),
      text(screen, "muted", () => line().detail ?? "", { ...ONE_LINE, flexGrow: 1, flexBasis: 0, flexShrink: 1 }),
      text(screen, "muted", () => line().right ?? "", ONE_LINE),
    );
  };
  const view = element("box", { flexGrow: 1 }, () => Array.from({ length: rows() }, row));
  return { view, selected, reset: () => want({ key: "", index: 0 }) };
}
