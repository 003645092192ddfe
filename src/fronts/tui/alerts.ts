import type { Terminal } from "@earendil-works/pi-tui";
import { isBusy, nameOf } from "../view/labels.ts";
import type { App } from "./app.ts";

/** Work that ends sooner than this was watched, and needs no bell. */
const LONG_WORK_MS = 15_000;

/** Tells a user who looks elsewhere that they are needed: by the bell, and in the window's title. */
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
    const isAsked = requests.some(({ id }) => !this.asked.has(id));
    this.asked = new Set(requests.map(({ id }) => id));
    const ended = root && root.id === this.work?.rootId && !isBusy(root) ? this.work : undefined;
    this.work = root?.busySince ? { rootId: root.id, since: root.busySince } : undefined;
    const isDue = ended && (root?.status === "failed" || Date.now() - ended.since > LONG_WORK_MS);
    if (isAsked || isDue) this.terminal.write("\x07");
    const title = `${requests.length > 0 ? "? " : ""}${root ? `${nameOf(root)} · ` : ""}Coppice`;
    if (title !== this.title) this.terminal.setTitle(title);
    this.title = title;
  }
}
