import { CURSOR_MARKER, Input, renderFakeCursor } from "@earendil-works/pi-tui";
import type { App } from "../app.ts";
import { BLANK, hints, linesOf, rule, wrap } from "../draw/lines.ts";
import { bold, cyan } from "../draw/style.ts";
import type { Panel } from "./panel.ts";

/** Asks for a line that is never shown. Resolves with undefined if the user backs out. */
export function askSecret(app: App, title: string, text: string): Promise<string | undefined> {
  const { promise, resolve } = Promise.withResolvers<string | undefined>();
  const input = new Input();
  const panel: Panel = {
    draw(width) {
      const dots = "•".repeat(Math.max(0, Math.min(input.getValue().length, width - 5)));
      return [
        BLANK,
        ...linesOf([rule(bold(title), width, cyan), ...wrap(text, width - 2).map((line) => ` ${line}`)]),
        BLANK,
        { text: ` ${cyan("❯")} ${dots}${CURSOR_MARKER}${renderFakeCursor(" ")}` },
        BLANK,
        { text: ` ${hints({ enter: "save", esc: "cancel" })}` },
      ];
    },
    press: (key) => input.handleInput(key),
    closed: () => resolve(undefined),
  };
  input.onSubmit = (value) => {
    if (!value.trim()) return;
    resolve(value.trim());
    app.close(panel);
  };
  app.show(panel);
  return promise;
}
