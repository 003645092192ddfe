// What the terminal UI is showing. Every part reads it, and changes it through these methods.

import type { TuiAltScreen } from "@earendil-works/pi-tui";
import { systemClock } from "../../base/clock.ts";
import { hasCode, Refusal } from "../../base/refusal.ts";
import type { AgentView, Calls, InputOf, RequestView } from "../../client/api.ts";
import type { Tone } from "../view/labels.ts";
import { type Live, LiveTree, readUntilDone } from "../view/live.ts";
import { Conversation } from "./conversation.ts";
import { FolderRequests } from "./folder-requests.ts";
import { Outbox } from "./outbox.ts";
import type { Panel } from "./panels/panel.ts";

const NOTICE_MS = 6000;
const LOST = "The daemon went away during that, so it may not have been done. Look, then try again.";

export interface Launch {
  calls: Calls;
  folder: string;
  home: string;
  /** The agent to begin with. Without one, the first message starts a tree. */
  agent?: AgentView;
  /** How new trees start. */
  next: InputOf<"open">;
  auto?: boolean;
}

export class App {
  readonly calls: Calls;
  readonly next: Launch["next"];
  readonly outbox = new Outbox(this);
  /** The last has the keyboard. */
  readonly panels: Panel[] = [];
  /** Settles when the user quits, or with a fault. */
  readonly ended = Promise.withResolvers<void>();
  conversation: Conversation | undefined;
  /** Those of the open tree, oldest first. */
  agents: AgentView[] = [];
  /** The model that the settings give a new tree. */
  defaultModel: string | null = null;
  notice: { text: string; tone: Tone } | undefined;
  /** The user's own command, while it runs. */
  shell: { command: string; since: number; tail: string; stop: AbortController } | undefined;
  /** Set by whoever owns the editor. */
  putInEditor: (text: string) => void = () => undefined;
  /** Hands the terminal to another program for as long as `use` takes. Set by whoever owns the terminal. */
  lendTerminal: <Value>(use: () => Promise<Value>) => Promise<Value> = (use) => use();
  /** Whether rows are unfolded, unless one was clicked. */
  unfolded = false;
  private readonly elsewhere: FolderRequests;
  private tree: LiveTree | undefined;
  private treeWatch = new AbortController();
  private agentWatch = new AbortController();

  constructor(
    readonly tui: TuiAltScreen,
    readonly launch: Launch,
    private readonly openWorkflow: (app: App, workflow: AgentView) => Promise<void>,
  ) {
    this.calls = launch.calls;
    this.next = { ...launch.next };
    this.elsewhere = new FolderRequests(launch.calls, launch.folder);
  }

  /** The agent whose transcript is shown, and whom the editor writes to. */
  get agent(): AgentView | undefined {
    return this.find(this.conversation?.live.agentId);
  }

  get root(): AgentView | undefined {
    return this.find(this.agent?.root);
  }

  get requests(): RequestView[] {
    return this.tree?.requests ?? [];
  }

  /** Those of this folder's other trees. */
  get requestsElsewhere(): RequestView[] {
    return this.elsewhere.requests.filter(({ root }) => root !== this.agent?.root);
  }

  get isLost(): boolean {
    return this.tree?.link === "lost" || this.outbox.isRetrying;
  }

  find(id: string | null | undefined): AgentView | undefined {
    return id ? this.tree?.agents.get(id) : undefined;
  }

  start(): void {
    this.open(this.launch.agent);
    this.keep(this.elsewhere, new AbortController().signal);
  }

  /** Shows an agent of any tree; without one, a new conversation. */
  open(agent: AgentView | undefined): void {
    for (const panel of this.panels.toReversed()) this.close(panel);
    this.notice = undefined;
    this.tui.resetTextSelection();
    this.follow(agent);
  }

  /** Opens an agent of this tree, or its panel if it is a workflow. */
  enter(id: string): void {
    const agent = this.find(id);
    if (agent?.engine === "workflow") this.attempt(() => this.openWorkflow(this, agent));
    else if (agent) this.open(agent);
  }

  /** As `open`, but whatever panel is up stays up. */
  follow(agent: AgentView | undefined): void {
    if (agent?.root !== this.agent?.root) this.watchTree(agent);
    this.agentWatch.abort();
    this.agentWatch = new AbortController();
    const conversation = agent && new Conversation(this, agent.id);
    this.conversation = conversation;
    if (conversation) this.keep(conversation.live, this.agentWatch.signal);
    this.redraw();
  }

  show(panel: Panel): void {
    this.panels.push(panel);
    this.redraw();
  }

  /** Opens a panel of this kind, or closes it if it is on top. */
  toggle(Kind: new (app: App) => Panel): void {
    const top = this.panels.at(-1);
    if (top instanceof Kind) this.close(top);
    else if (!this.panels.some((panel) => panel instanceof Kind)) this.show(new Kind(this));
  }

  close(panel: Panel): void {
    if (!this.panels.includes(panel)) return;
    this.panels.splice(this.panels.indexOf(panel), 1);
    panel.closed?.();
    this.redraw();
  }

  /** Good and plain news fades. The rest stays until the user next sends something or presses Esc. */
  say(text: string, tone: Tone = "plain"): void {
    const notice = { text, tone };
    this.notice = notice;
    this.redraw();
    if (tone !== "good" && tone !== "plain") return;
    systemClock.after(NOTICE_MS, () => {
      if (this.notice === notice) this.notice = undefined;
      this.redraw();
    });
  }

  /** Runs something that the user asked for. A refusal is shown; anything else is a fault, and ends the UI. */
  attempt(work: () => unknown): void {
    Promise.try(work)
      .catch((error) => this.report(error))
      .finally(() => this.redraw());
  }

  /** Reads what the screen needs and no key would ask for again, and repeats that after a refusal while it `isWanted`. */
  load(read: () => Promise<unknown>, isWanted: () => boolean): void {
    const readIfWanted = async () => isWanted() && read();
    this.attempt(() => readUntilDone(readIfWanted, (error) => this.report(error)));
  }

  redraw(): void {
    this.tui.requestRender();
  }

  private report(error: unknown): void {
    if (error instanceof Refusal) this.say(hasCode(error, "daemon_lost") ? LOST : error.message, "bad");
    else this.ended.reject(error);
  }

  private watchTree(agent: AgentView | undefined): void {
    this.treeWatch.abort();
    this.treeWatch = new AbortController();
    this.agents = agent ? [agent] : [];
    this.tree = undefined;
    if (!agent) return;
    const tree = new LiveTree(this.calls, agent.root);
    tree.agents.set(agent.id, agent);
    this.tree = tree;
    this.keep(tree, this.treeWatch.signal, () => {
      this.agents = [...tree.agents.values()];
    });
  }

  private keep(live: Live, signal: AbortSignal, onChange?: () => void): void {
    const changed = () => {
      if (!signal.aborted) onChange?.();
      this.redraw();
    };
    this.load(
      () => live.keep(signal, changed),
      () => !signal.aborted,
    );
  }
}
