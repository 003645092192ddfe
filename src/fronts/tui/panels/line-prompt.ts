import { CURSOR_MARKER, Input, renderFakeCursor } from "@earendil-works/pi-tui";
import type { App } from "../app.ts";
import { BLANK, hints, linesOf, rule, wrap } from "../draw/lines.ts";
import { bold, cyan } from "../draw/style.ts";
import type { Panel } from "./panel.ts";

interface Question {
  title: string;
  text: string;
  /** What is typed is never shown. */
  secret?: boolean;
  /** The answer to an empty line. Without it, an empty line is not taken. */
  fallback?: string;
}

/** Resolves with undefined if the user backs out. */
export function askLine(app: App, { title, text, secret, fallback }: Question): Promise<string | undefined> {
  const { promise, resolve } = Promise.withResolvers<string | undefined>();
  const input = new Input();
  input.focused = true;
  const masked = (width: number) =>
    `> ${"•".repeat(Math.max(0, Math.min(input.getValue().length, width - 3)))}${CURSOR_MARKER}${renderFakeCursor(" ")}`;
  const panel: Panel = {
    draw: (width) => [
      BLANK,
      ...linesOf([rule(bold(title), width, cyan), ...wrap(text, width - 2).map((line) => ` ${line}`)]),
      BLANK,
      { text: ` ${secret ? masked(width - 2) : input.render(width - 2).join("")}` },
      BLANK,
      { text: ` ${hints({ enter: "confirm", esc: "cancel" })}` },
    ],
    press: (key) => input.handleInput(key),
    closed: () => resolve(undefined),
  };
  input.onSubmit = (value) => {
    const answer = value.trim() || fallback;
    if (answer === undefined) return;
    resolve(answer);
    app.close(panel);
  };
  app.show(panel);
  return promise;
}
