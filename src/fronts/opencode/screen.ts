// What the plugin needs of OpenCode's TUI.
import { createElement, insert, setProp } from "@opentui/solid";
import { createEffect, onCleanup } from "solid-js";
import type { Tone } from "../view/labels.ts";

export interface Choice<Value> {
  title: string;
  value: Value;
  description?: string;
}

/** Above every key binding of OpenCode's own. */
export const KEY_PRIORITY = 1000;

/** The name of the route that shows a page. */
export const PAGE_ROUTE = "coppice";

export type Colour = Tone | "muted" | "selection";

/** Draws something that lasts until it calls `finish`. */
export type Render<Value> = (finish: (value?: Value) => void) => object;

/** Each dialog and page resolves with undefined if it is dismissed. */
export interface Screen {
  select<Value>(title: string, choices: Choice<Value>[]): Promise<Value | undefined>;
  prompt(request: { title: string; description: string; placeholder: string }): Promise<string | undefined>;
  dialog<Value>(render: Render<Value>): Promise<Value | undefined>;
  /** Takes the whole screen, then gives it back to what was there. */
  page<Value>(render: Render<Value>): Promise<Value | undefined>;
  /** The conversation that is on screen, or behind a page. */
  conversation(): string | undefined;
  openConversation(id: string): void;
  /** Takes these keys from OpenCode for as long as what is being rendered lasts. */
  bind(keys: Record<string, () => void>): void;
  toast(message: string, variant: "info" | "warning" | "error"): void;
  colour(role: Colour): unknown;
  /** In cells. */
  size(): { width: number; height: number };
}

/** Aborts when what is being rendered goes, or when the running effect runs again. */
export function whileRendered(): AbortSignal {
  const gone = new AbortController();
  onCleanup(() => gone.abort());
  return gone.signal;
}

/** A child or a property that is a function is kept current, unless it handles an event. */
export function element(tag: string, props: Record<string, unknown>, ...children: unknown[]): object {
  const made = createElement(tag);
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function" && !name.startsWith("on")) createEffect(() => setProp(made, name, value()));
    else setProp(made, name, value);
  }
  if (children.length > 0) insert(made, children.length === 1 ? children[0] : children);
  return made;
}
