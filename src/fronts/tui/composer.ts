import { CURSOR_MARKER, Editor, renderFakeCursor } from "@earendil-works/pi-tui";
import { hasCode } from "../../base/refusal.ts";
import { printable } from "../../base/text.ts";
import { actionsOf, nameOf } from "../view/labels.ts";
import type { App } from "./app.ts";
import { imagePathsIn } from "./attachments.ts";
import { commandIn } from "./commands.ts";
import { completionFor } from "./completion.ts";
import { fit, type Line, rule } from "./draw/lines.ts";
import { bold, cyan, dim, magenta, yellow } from "./draw/style.ts";
import type { RequestPrompt } from "./request-prompt.ts";
import { setUpModel } from "./setup.ts";
import { runShellCommand, shellCommandIn } from "./shell.ts";

const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];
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
    app.putInEditor = (text) => this.restore(text);
    this.editor.onSubmit = (text) => text && app.attempt(() => this.submit(text));
  }

  get isEmpty(): boolean {
    return this.editor.getText() === "";
  }

  private get isShellCommand(): boolean {
    return !this.prompt.writing && shellCommandIn(this.editor.getText().trimStart()) !== undefined;
  }

  private get isMessage(): boolean {
    return !this.prompt.writing && !this.isShellCommand;
  }

  remember(text: string): void {
    this.editor.addToHistory(printable(text));
  }

  /** A paste that only names image files attaches them. Every other key is the editor's. */
  press(key: string): void {
    const { app, editor } = this;
    const isPaste = key.startsWith(PASTE_START) && key.endsWith(PASTE_END);
    const pasted = isPaste && this.isMessage ? key.slice(PASTE_START.length, -PASTE_END.length) : "";
    const labels = imagePathsIn(pasted, app.launch.folder).map((path) => app.outbox.attachments.addFile(path));
    if (labels.length > 0) editor.insertTextAtCursor(labels.join(""));
    else editor.handleInput(key);
  }

  async pasteImage(): Promise<void> {
    this.editor.insertTextAtCursor(await this.app.outbox.attachments.addClipboard());
  }

  draw(width: number): Line[] {
    const { editor, app } = this;
    const planning = app.agent?.planning ?? app.next.planning;
    editor.borderColor = this.isMessage ? (planning ? magenta : dim) : yellow;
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
    if (this.isShellCommand) return `${yellow("Your own command")} ${dim("· no sandbox · the agent sees the output")}`;
    return agent?.parent ? `${dim("to")} ${bold(nameOf(agent))}` : "";
  }

  private placeholder(): string {
    const { agent } = this.app;
    if (this.app.requests.length > 0) return "";
    if (!agent) return "Describe a task. @ names a file, ! runs a command, / lists the commands.";
    if (!actionsOf(agent).includes("send")) return "It takes no messages. / lists the commands.";
    return agent.busySince === null ? "" : "Type to steer it.";
  }

  private restore(text: string): void {
    this.editor.setText([printable(text), this.editor.getExpandedText()].filter(Boolean).join("\n"));
  }

  /** A message that is refused goes back into the editor. */
  private async submit(text: string): Promise<void> {
    const { app, prompt } = this;
    app.notice = undefined;
    this.remember(text);
    try {
      const command = commandIn(app, text);
      if (command) return app.attempt(command);
      app.conversation?.scroller.toEnd();
      if (prompt.writing) return await prompt.submit(text);
      const shellCommand = shellCommandIn(text);
      await (shellCommand === undefined ? app.outbox.send(text) : runShellCommand(app, shellCommand));
    } catch (error) {
      this.restore(text);
      if (!hasCode(error, "no_model")) throw error;
      await setUpModel(app);
    }
  }
}
