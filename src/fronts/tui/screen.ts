// The one component that pi-tui sees. It shares out the height, and routes keys and clicks.

import { type Component, matchesKey, type TuiMouseEvent, type TuiMouseEventResult } from "@earendil-works/pi-tui";
import { actionsOf } from "../view/labels.ts";
import type { App } from "./app.ts";
import { drawActiveAgents, drawActivity, drawFooter, drawHeader, drawNotice, drawWelcome } from "./chrome.ts";
import { togglePlanning } from "./commands.ts";
import { Composer } from "./composer.ts";
import { filled, fit, type Line } from "./draw/lines.ts";
import { AgentList } from "./panels/agent-list.ts";
import { dispatch, type Keys } from "./panels/panel.ts";
import { openWorkflows } from "./panels/workflow.ts";
import { PlanOffer } from "./plan-offer.ts";
import { RequestPrompt } from "./request-prompt.ts";
import { drawServices } from "./services.ts";

const QUIT_HINT = "Press ctrl+c again to quit. Agents go on without you.";
/** A terminal lower than this keeps all its lines for the transcript. */
const GLANCE_ROWS_MIN = 28;
const GLANCE_LINES_MAX = 5;
/** For this long after Esc has closed a panel, one more is taken for a slip. */
const STRAY_ESCAPE_MS = 5000;

export class Screen implements Component {
  /** Or pi-tui would take the page keys for a scroll view of its own, which draws every line. */
  readonly capturesViewportInput = true;
  readonly composer: Composer;
  private readonly prompt: RequestPrompt;
  private readonly plan: PlanOffer;
  /** When Esc last closed something, if no other key has come since. */
  private closedAt = -Infinity;
  private lines: Line[] = [];
  private pageLines = 1;

  constructor(private readonly app: App) {
    this.prompt = new RequestPrompt(app);
    this.plan = new PlanOffer(app);
    this.composer = new Composer(app, this.prompt);
  }

  render(width: number): string[] {
    const { app } = this;
    const height = app.tui.terminal.rows;
    let lines = [...drawNotice(app, width), drawFooter(app, width)];
    if (app.panels.length > 0) this.prompt.disarm();
    else lines = [...this.drawDock(width, height - lines.length), ...lines];
    for (const [depth, panel] of app.panels.toReversed().entries()) {
      const room = height - lines.length;
      const drawn = room > 0 ? panel.draw(width, room) : [];
      // A panel that is covered takes no clicks, and its last line, which lists its keys, is not true.
      const covered = drawn.map(({ text }, index) => ({ text: index < drawn.length - 1 ? text : "" }));
      lines = [...(depth === 0 ? drawn : covered), ...lines];
    }
    this.lines = [...this.drawBody(width, height - lines.length), ...lines].slice(-height);
    return this.lines.map(({ text }) => fit(text, width));
  }

  handleInput(key: string): void {
    const { app, composer, prompt } = this;
    const isOpen = app.panels.length > 0 || composer.editor.isShowingAutocomplete() || prompt.writing;
    this.route(key);
    this.closedAt = isOpen && matchesKey(key, "escape") ? performance.now() : -Infinity;
  }

  private route(key: string): void {
    const panel = this.app.panels.at(-1);
    if (!panel && this.composer.isEmpty && (this.prompt.press(key) || this.plan.press(key))) return;
    const isCompleting = !panel && this.composer.editor.isShowingAutocomplete();
    if (!isCompleting && dispatch(key, this.sharedKeys())) return;
    this.prompt.disarm();
    if (panel) {
      const close = () => this.app.close(panel);
      if (!dispatch(key, { escape: close, "ctrl+c": close })) panel.press(key);
    } else if (!dispatch(key, isCompleting ? { "ctrl+c": () => this.cancel() } : this.editorKeys())) {
      if (this.app.notice?.text === QUIT_HINT) this.app.notice = undefined;
      this.composer.press(key);
    }
  }

  handleMouse(event: TuiMouseEvent): TuiMouseEventResult | undefined {
    if (event.type === "wheel") {
      this.scroll(event.wheelDelta ?? 0);
      return { handled: true };
    }
    // The second half of a double click would land on whatever the first has put under the pointer.
    const isFirst = event.type === "click" && event.button === "left" && (event.clickCount ?? 1) === 1;
    const click = isFirst && this.lines[event.y]?.click;
    if (!click) return undefined;
    click(event);
    return { handled: true };
  }

  invalidate(): void {
    this.composer.editor.invalidate();
  }

  private drawDock(width: number, height: number): Line[] {
    const { app, composer, prompt } = this;
    const editor = composer.draw(width);
    const request = prompt.draw(width, Math.max(8, Math.floor((height - editor.length) * 0.7)), !composer.isEmpty);
    const glance = drawActiveAgents(app, width, Math.min(GLANCE_LINES_MAX, height - GLANCE_ROWS_MIN));
    const services = drawServices(app, width, height - GLANCE_ROWS_MIN - glance.length);
    return [
      ...drawActivity(app, width),
      ...request,
      ...this.plan.draw(width, !composer.isEmpty),
      ...editor,
      ...services,
      ...glance,
    ];
  }

  private drawBody(width: number, height: number): Line[] {
    const { agent, conversation } = this.app;
    this.pageLines = Math.max(1, (height > 0 ? height : this.app.tui.terminal.rows - 6) - 3);
    if (!agent || !conversation || height < 2) return filled(agent ? [] : drawWelcome(this.app, width), height);
    return filled([drawHeader(this.app, agent, width), ...conversation.draw(width, height - 1)], height);
  }

  private scroll(lines: number): void {
    (this.app.panels.at(-1) ?? this.app.conversation?.scroller)?.scroll?.(lines);
  }

  private sharedKeys(): Keys {
    const { app } = this;
    return {
      pageUp: () => this.scroll(-this.pageLines),
      pageDown: () => this.scroll(this.pageLines),
      "ctrl+t": () => app.toggle(AgentList),
      "ctrl+l": () => app.tui.requestRender(true),
      "ctrl+z": () => process.kill(0, "SIGTSTP"),
    };
  }

  private editorKeys(): Keys {
    const { app, composer } = this;
    const scroller = app.conversation?.scroller;
    const parent = app.find(app.agent?.parent);
    return {
      escape: () => this.escape(),
      "ctrl+c": () => this.cancel(),
      "ctrl+d": composer.isEmpty && (() => app.ended.resolve()),
      "ctrl+v": () => app.attempt(() => composer.pasteImage()),
      "ctrl+o": () => (app.unfolded = !app.unfolded),
      "ctrl+p": () => parent && app.open(parent),
      "ctrl+g": () => app.attempt(() => openWorkflows(app)),
      end: scroller?.atEnd === false && (() => scroller.toEnd()),
      "shift+tab": () => app.attempt(() => togglePlanning(app)),
    };
  }

  private escape(): void {
    const { app, prompt } = this;
    const { agent } = app;
    app.notice = undefined;
    const canInterrupt = agent && actionsOf(agent).includes("interrupt");
    const mayBeStray = performance.now() - this.closedAt < STRAY_ESCAPE_MS;
    if (prompt.writing) prompt.writing = undefined;
    else if (mayBeStray && (app.shell || canInterrupt)) app.say("Press esc again to interrupt.");
    else if (app.shell) app.shell.stop.abort();
    else if (canInterrupt) app.attempt(() => app.calls.call("interrupt", { target: agent.id }));
    else app.conversation?.scroller.toEnd();
  }

  /** Clears the editor, into its history; when it is empty, a second press quits. */
  private cancel(): void {
    const { app, composer } = this;
    if (!composer.isEmpty) {
      composer.remember(composer.editor.getExpandedText());
      composer.editor.setText("");
    } else if (app.notice?.text === QUIT_HINT) app.ended.resolve();
    else app.say(QUIT_HINT);
  }
}
