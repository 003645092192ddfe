// What waits for the user, from any depth, shown above the editor.
import { decodePrintableKey } from "@earendil-works/pi-tui";
import { systemClock } from "../../base/clock.ts";
import type { Answer, Ask, RequestView } from "../../client/api.ts";
import { askerOf, denial, describeGrants, parseAnswer, showsDiff } from "../view/requests.ts";
import type { App } from "./app.ts";
import { drawDiff } from "./draw/diff.ts";
import { BLANK, hang, hints, type Line, rule, wrap } from "./draw/lines.ts";
import { markdown } from "./draw/markdown.ts";
import { bold, dim, yellow } from "./draw/style.ts";
import { type Choice, drawChoices, drawExcerpt } from "./panels/menu.ts";
import { Pager } from "./panels/pager.ts";
import { dispatch } from "./panels/panel.ts";
import { Selection } from "./panels/selection.ts";

/** A request takes keys only once it has been in view, and the keyboard still, for this long. */
const STILL_MS = 600;
const CHOICES_SHOWN_MAX = 6;

type Reply = Answer | "write";

interface PromptState {
  request: RequestView;
  choices: Choice<Reply>[];
  selection: Selection<Choice<Reply>>;
  body?: { width: number; lines: string[] };
}

/** No letter ever answers. Enter does, but only with an empty editor, where it could have meant nothing else. */
export class RequestPrompt {
  /** Set while the editor holds an answer rather than a message. */
  writing: { request: RequestView; label: string } | undefined;
  private shown: PromptState | undefined;
  private isArmed = false;
  private cancelArming: (() => void) | undefined;

  constructor(private readonly app: App) {}

  /** Call it for every key that goes elsewhere, and whenever the prompt is covered. */
  disarm(): void {
    this.isArmed = false;
    this.cancelArming?.();
    this.cancelArming = undefined;
  }

  draw(width: number, height: number, isTyping: boolean): Line[] {
    const { requests } = this.app;
    const index = Math.max(
      0,
      requests.findIndex(({ id }) => id === this.shown?.request.id),
    );
    const shown = this.turnTo(requests[index]);
    if (!shown) return [];
    this.arm();
    const { request, choices, selection } = shown;
    if (shown.body?.width !== width) shown.body = { width, lines: drawAsk(request, width - 2) };
    const room = this.writing ? 0 : Math.max(1, Math.min(choices.length, CHOICES_SHOWN_MAX, height - 6));
    const title = bold(yellow(request.ask.kind === "permission" ? "Permission" : "Question"));
    const count = requests.length > 1 ? dim(` ${index + 1} of ${requests.length}`) : "";
    const heading = [
      { text: rule(title + count, width, yellow), click: () => this.app.open(this.app.find(request.agent)) },
      ...drawExcerpt(shown.body.lines, height - room - 3),
    ];
    if (this.writing) return heading;
    const active = this.isArmed && !isTyping;
    const keys = active
      ? hints({ "↑↓": "choose", enter: "confirm", "←→": requests.length > 1 && "other requests" })
      : dim(isTyping ? `Send or clear your message to answer${this.isArmed ? ", or click" : ""}.` : "");
    const pick = (reply: Reply) => this.isArmed && this.pick(request, reply);
    return [...heading, BLANK, ...drawChoices(selection, { height: room, active }, pick), { text: ` ${keys}` }];
  }

  /** For when the editor is empty. Returns whether it took the key. */
  press(key: string): boolean {
    const { shown, app } = this;
    if (!shown || !this.isArmed || this.writing) return false;
    const { request, selection } = shown;
    const index = app.requests.findIndex(({ id }) => id === request.id);
    const step = (by: number) => () => {
      this.turnTo(app.requests.at((index + by) % app.requests.length));
      this.isArmed = true;
    };
    const isBound = dispatch(key, {
      up: () => selection.move(-1),
      down: () => selection.move(1),
      left: step(-1),
      right: step(1),
      tab: () => app.show(new Pager("Request", [shown], drawWhole)),
      enter: () => selection.current && this.pick(request, selection.current.value),
    });
    const startsText = /^[^\p{Cc}/]/u.test((decodePrintableKey(key) ?? key).replace("\x1b[200~", ""));
    if (!isBound && startsText && request.ask.kind === "question") this.pick(request, "write");
    return isBound;
  }

  /** Gives what was written in the editor as the answer. */
  async submit(text: string): Promise<void> {
    const request = this.writing?.request;
    const answer = request && (request.ask.kind === "permission" ? denial(text) : parseAnswer(request.ask, text));
    if (request && answer) await this.app.calls.call("answer", { request: request.id, answer });
    if (this.writing?.request === request) this.writing = undefined;
  }

  private pick(request: RequestView, reply: Reply): void {
    this.disarm();
    if (reply !== "write") {
      this.app.attempt(() => this.app.calls.call("answer", { request: request.id, answer: reply }));
      return;
    }
    this.writing = { request, label: request.ask.kind === "permission" ? "No, because…" : "Your answer" };
  }

  private turnTo(request: RequestView | undefined): PromptState | undefined {
    if (request?.id === this.shown?.request.id) return this.shown;
    this.disarm();
    this.writing = undefined;
    this.shown = undefined;
    if (!request) return undefined;
    this.shown = { request, choices: choicesFor(request.ask), selection: new Selection(({ value }) => value) };
    this.shown.selection.update(this.shown.choices);
    return this.shown;
  }

  private arm(): void {
    this.cancelArming ??= systemClock.after(STILL_MS, () => {
      this.isArmed = true;
      this.app.redraw();
    });
  }
}

function choicesFor(ask: Ask): Choice<Reply>[] {
  if (ask.kind === "question") {
    return [
      ...ask.options.map((text): Choice<Reply> => ({ label: text, value: { kind: "text", text } })),
      { label: "Write an answer", detail: "or just start typing", value: "write" },
      { label: "Decline to answer", value: { kind: "no" } },
    ];
  }
  const granted = describeGrants(ask);
  return [
    { label: "Yes", value: { kind: "once" } },
    ...(granted ? [{ label: "Yes, always in this tree", detail: granted, value: { kind: "always" } as const }] : []),
    { label: "No", value: { kind: "no" } },
    { label: "No, and say why", value: "write" },
  ];
}

function drawWhole({ request, choices }: PromptState, width: number): string[] {
  const offered = choices.map(({ label, detail }) => wrap(detail ? `${label}: ${detail}` : label, width - 2));
  return [...drawAsk(request, width), "", ...offered.flatMap((lines) => hang(dim("- "), lines))];
}

function drawAsk(request: RequestView, width: number): string[] {
  const { ask, ancestry } = request;
  const asker = ancestry.length > 1 ? wrap(askerOf(request), width, bold) : [];
  if (ask.kind === "question") return [...asker, ...markdown(ask.text, width)];
  const detail = showsDiff(ask) ? drawDiff(ask.detail, width - 2) : wrap(ask.detail, width - 2);
  return [...asker, ...wrap(ask.reason, width), ...hang(dim("│ "), detail, dim("│ "))];
}
