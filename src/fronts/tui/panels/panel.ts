import { type KeyId, matchesKey } from "@earendil-works/pi-tui";
import { BLANK, filled, type Line, rule } from "../draw/lines.ts";

/** What takes the editor's place and the keyboard, until Esc closes it. */
export interface Panel {
  /** At most `height` lines. Whatever lies under the panel gets the rest. */
  draw(width: number, height: number): Line[];
  press(key: string): void;
  /** By the wheel, or by the page keys. */
  scroll?(lines: number): void;
  closed?(): void;
}

export type Keys = Partial<Record<KeyId, (() => void) | false>>;

/** Runs what `key` is bound to. Returns false if it is bound to nothing. */
export function dispatch(key: string, keys: Keys): boolean {
  const bound = Object.entries(keys).find(([id, run]) => run && matchesKey(key, id as KeyId))?.[1];
  if (bound) bound();
  return Boolean(bound);
}

/** A panel of the whole height: a title, a body that is given the room left, and its keys. */
export function page(
  { title, keys }: { title: string; keys: string },
  width: number,
  height: number,
  body: (height: number) => Line[],
): Line[] {
  const room = Math.max(1, height - 3);
  return [{ text: rule(title, width) }, ...filled(body(room), room), BLANK, { text: ` ${keys}` }];
}
