import { CURSOR_MARKER, Editor, renderFakeCursor } from "@earendil-works/pi-tui";
import { hasCode } from "../../base/refusal.ts";
import { printable } from "../../base/text.ts";
import { actionsOf, nameOf } from "../view/labels.ts";
import type { App } from "./app.ts";
import { commandIn } from "./commands.ts";
import { completionFor } from "./completion.ts";
import { fit, type Line, rule } from "./draw/lines.ts";
import { bold, cyan, dim, magenta, yellow } from "./draw/style.ts";
import type { RequestPrompt } from "./request-prompt.ts";
import { setUpModel } from "./setup.ts";

const selectList = { selectedPrefix: cyan, selectedText: cyan, description: dim, scrollInfo: dim, noMatch: dim };

/** The editor, and what becomes of what is written in it. */
export class Composer {
  readonly editor: Editor;

  constructor(
    private readonly app: App,
    private readonly prompt: RequestPrompt,
  ) {
    this.editor = new Editor(app.tui, { borderColor: dim, selectList }, { paddingX: 2, autocompleteMaxVisible: 8 });
    this.editor.focused = true;
    this.editor.setAutocompleteProvider(completionFor(app));
    this.editor.onSubmit = (text) => text && app.attempt(() => this.submit(text));
  }

  get isEmpty(): boolean {
    return this.editor.getText() === "";
  }

  remember(text: string): void {
    this.editor.addToHistory(printable(text));
  }

  draw(width: number): Line[] {
    const { editor, app } = this;
    const planning = app.agent?.planning ?? app.next.planning;
    editor.borderColor = this.prompt.writing ? yellow : planning ? magenta : dim;
    const [top = "", first = "", ...rest] = editor.render(width);
    const label = this.label();
    const advice = this.placeholder();
    const placeholder =
      CURSOR_MARKER + renderFakeCursor(advice.charAt(0) || " ") + fit(dim(advice.slice(1)), width - 3);
    return [
      label && !top.includes("↑") ? rule(label, width, editor.borderColor) : top,
      `${cyan("❯")} ${this.isEmpty ? placeholder : first.slice(2)}`,
      ...rest,
    ].map((text, y) => ({ text, click: (event) => editor.handleMouse({ ...event, y }) }));
  }

  private label(): string {
    const { agent } = this.app;
    if (this.prompt.writing) return `${yellow(this.prompt.writing.label)} ${dim("· esc to write a message instead")}`;
    return agent?.parent ? `${dim("to")} ${bold(nameOf(agent))}` : "";
  }

  private placeholder(): string {
    const { agent } = this.app;
    if (this.app.requests.length > 0) return "";
    if (!agent) return "Describe a task. @ names a file, / lists the commands.";
    if (!actionsOf(agent).includes("send")) return "It takes no messages. / lists the commands.";
    return agent.busySince === null ? "" : "Type to steer it.";
  }

  /** Whatever is refused goes back into the editor. */
  private async submit(text: string): Promise<void> {
    const { app, editor, prompt } = this;
    app.notice = undefined;
    this.remember(text);
    try {
      const command = commandIn(app, text);
      if (command) return app.attempt(command);
      app.conversation?.scroller.toEnd();
      await (prompt.writing ? prompt.submit(text) : app.outbox.send(text));
    } catch (error) {
      editor.setText([printable(text), editor.getExpandedText()].filter(Boolean).join("\n"));
      if (!hasCode(error, "no_model")) throw error;
      await setUpModel(app);
    }
  }
}
