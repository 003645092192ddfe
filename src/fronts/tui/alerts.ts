import type { Terminal } from "@earendil-works/pi-tui";
import { oneLine } from "../../base/text.ts";
import { badgeOf, isBusy, nameOf } from "../view/labels.ts";
import { askerOf } from "../view/requests.ts";
import type { App } from "./app.ts";

/** Work that ends sooner than this was watched, and needs no bell. */
const LONG_WORK_MS = 15_000;

/** Tells a user who looks elsewhere that they are needed: by the bell, a notification and the window's title. */
export class Alerts {
  private asked = new Set<string>();
  private work: { rootId: string; since: number } | undefined;
  private title = "";

  constructor(
    private readonly app: App,
    private readonly terminal: Terminal,
  ) {}

  check(): void {
    const { root } = this.app;
    const requests = [...this.app.requests, ...this.app.requestsElsewhere];
    const asked = requests.find(({ id }) => !this.asked.has(id));
    this.asked = new Set(requests.map(({ id }) => id));
    const ended = root && root.id === this.work?.rootId && !isBusy(root) ? this.work : undefined;
    this.work = root?.busySince ? { rootId: root.id, since: root.busySince } : undefined;
    const isDue = ended && (root?.status === "failed" || Date.now() - ended.since > LONG_WORK_MS);
    if (asked)
      this.notify(`${askerOf(asked)} ${asked.ask.kind === "question" ? "has a question" : "needs permission"}`);
    else if (isDue && root) this.notify(`${nameOf(root)}: ${badgeOf(root).label}`);
    const title = `${requests.length > 0 ? "? " : ""}${root ? `${nameOf(root)} · ` : ""}Coppice`;
    if (title !== this.title) this.terminal.setTitle(title);
    this.title = title;
  }

  /** OSC 9 makes the terminal show it, so it also crosses SSH. tmux hands on only what is wrapped. */
  private notify(text: string): void {
    const sequence = `\x1b]9;Coppice: ${oneLine(text, 200)}\x07`;
    this.terminal.write(`${process.env.TMUX ? `\x1bPtmux;\x1b${sequence}\x1b\\` : sequence}\x07`);
  }
}
