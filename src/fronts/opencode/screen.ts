// What the plugin needs of OpenCode's TUI, and the few elements that it draws itself.
import { createElement, insert, setProp } from "@opentui/solid";

export interface Choice<Value> {
  title: string;
  value: Value;
  description?: string;
  footer?: string;
  category?: string;
}

/** Above every key binding of OpenCode's own. */
export const KEY_PRIORITY = 1000;

/** Each dialog resolves with undefined if it is dismissed. */
export interface Screen {
  /** `choices` is read again whenever a signal in it changes. */
  select<Value>(title: string, choices: () => Choice<Value>[]): Promise<Value | undefined>;
  prompt(request: { title: string; description: string; placeholder: string }): Promise<string | undefined>;
  /** Resolves when the dialog is closed. */
  show(render: () => object): Promise<void>;
  /** Takes these keys from OpenCode for as long as what is being rendered lasts. */
  bind(keys: Record<string, () => void>): void;
  toast(message: string, variant: "info" | "warning" | "error"): void;
  colour(role: "text" | "muted" | "warning"): unknown;
  /** In cells, and always current. */
  size: { width: number; height: number };
}

/** A child that is a function is kept current. */
export function element(tag: string, props: Record<string, unknown>, ...children: unknown[]): object {
  const made = createElement(tag);
  for (const [name, value] of Object.entries(props)) setProp(made, name, value);
  insert(made, children.length === 1 ? children[0] : children);
  return made;
}
