// The footer and the list of a conversation's workers, the same for both generations.
import { createEffect, createSignal, onCleanup } from "solid-js";
import { formatDuration } from "../../base/format.ts";
import { messageOf } from "../../base/refusal.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { AgentView, Calls, RequestView } from "../../client/api.ts";
import { grouped, summaryOf } from "../view/agents.ts";
import { badgeOf, costOf, detailOf, elapsedMs, nameOf } from "../view/labels.ts";
import { LiveTree, retryOnDaemonLoss } from "../view/live.ts";
import { askerOf, linesOf } from "../view/requests.ts";
import { answerRequest, openWorker } from "./dialogs.ts";
import { type Choice, element, type Screen } from "./screen.ts";

export const COMMAND = { id: "coppice.list", title: "Coppice: list workers", slash: "coppice" };

/** The footer shares its line with OpenCode's own. On a narrower screen it says only what matters most. */
const ROOMY_COLUMNS = 110;

interface PanelContent {
  agents: AgentView[];
  requests: RequestView[];
}

const NOTHING: PanelContent = { agents: [], requests: [] };

export class Panel {
  private readonly signal = createSignal(NOTHING);
  private readonly shown = this.signal[0];
  private readonly show = this.signal[1];
  private following: { session: string; left: AbortController } | undefined;

  constructor(
    private readonly calls: Calls,
    private readonly screen: Screen,
  ) {}

  /** Follows the conversation that `session` names, for as long as the TUI has it on screen. */
  track(session: () => string | undefined): void {
    createEffect(() => this.follow(session()));
    onCleanup(() => this.follow(undefined));
  }

  footer(): object {
    const parts = () => this.footerParts();
    return element(
      "box",
      { flexDirection: "row", flexShrink: 0, onMouseUp: () => this.open() },
      element("text", { fg: this.screen.colour("warning") }, () => parts().urgent),
      element("text", { fg: this.screen.colour("muted") }, () => parts().rest),
    );
  }

  /** The list. Each action leads back to it. */
  async open(): Promise<void> {
    if (this.shown().agents.length === 0) return this.screen.toast("This conversation has started no worker.", "info");
    while (true) {
      const act = await this.screen.select("Workers", () => this.choices());
      if (!act) return;
      await act().catch((error) => this.screen.toast(messageOf(error), "error"));
    }
  }

  private footerParts(): { urgent: string; rest: string } {
    const { agents, requests } = this.shown();
    if (agents.length < 2 && requests.length === 0) return { urgent: "", rest: "" };
    const { agents: busy, workflows, cost } = summaryOf(agents);
    const unmerged = agents.filter((agent) => agent.workspace.unmerged > 0 && !agent.hidden).length;
    const counts = [busy, workflows, unmerged > 0 && `${unmerged} unmerged`, cost].filter(Boolean);
    const urgent = requests.length > 0 ? `? ${plural(requests.length, "request")} · ` : "";
    const kept = this.screen.size.width >= ROOMY_COLUMNS ? counts : counts.slice(0, urgent ? 0 : 1);
    return { urgent, rest: [...kept, `/${COMMAND.slash}`].join(" · ") };
  }

  private choices(): Choice<() => Promise<void>>[] {
    const { agents, requests } = this.shown();
    const asks = requests.map((request) => ({
      category: "Needs attention",
      title: `? ${oneLine(request.ancestry.map(nameOf).at(-1) ?? "", 30)} asks`,
      description: oneLine(linesOf(request.ask)[0] ?? ""),
      value: () => answerRequest(this.calls, this.screen, request),
    }));
    const workers = agents.filter(({ parent }) => parent !== null);
    const groups = [
      ...grouped(workers.filter(({ hidden }) => !hidden)),
      { group: "Hidden", agents: workers.filter(({ hidden }) => hidden) },
    ];
    const rows = groups.flatMap(({ group, agents: members }) =>
      members.map((agent) => {
        const { symbol, label } = badgeOf(agent);
        return {
          category: group,
          title: `${symbol} ${oneLine(nameOf(agent), 36)}`,
          description: [label, detailOf(agent)].filter(Boolean).join(" · "),
          footer: `${formatDuration(elapsedMs(agent, Date.now()))} · ${costOf(agent)}`,
          value: () => openWorker(this.calls, this.screen, agent, requests),
        };
      }),
    );
    return [...asks, ...rows];
  }

  private follow(session: string | undefined): void {
    if (session === this.following?.session) return;
    this.following?.left.abort();
    this.show(NOTHING);
    this.following = session === undefined ? undefined : { session, left: new AbortController() };
    if (!this.following) return;
    const { signal } = this.following.left;
    const fail = (error: unknown) => signal.aborted || this.screen.toast(`Coppice: ${messageOf(error)}`, "error");
    const showing = { conversation: this.following.session, pid: process.pid };
    let tree: LiveTree | undefined;
    // The stream stays open after it has named the tree, since that tells the server half that a person is looking.
    const listen = async () => {
      for await (const [news] of this.calls.stream("guestNews", { host: "opencode", showing }, signal)) {
        if (tree || !news) continue;
        const live = new LiveTree(this.calls, news.tree);
        tree = live;
        live.keep(signal, () => signal.aborted || this.apply(live)).catch(fail);
      }
    };
    retryOnDaemonLoss(listen, undefined, signal).catch(fail);
  }

  private apply({ agents, requests }: LiveTree): void {
    const known = new Set(this.shown().requests.map(({ id }) => id));
    const fresh = requests.find(({ id }) => !known.has(id));
    if (fresh) this.screen.toast(`${askerOf(fresh)} needs your answer: /${COMMAND.slash}`, "warning");
    this.show({ agents: [...agents.values()], requests });
  }
}
