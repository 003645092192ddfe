// The workers that OpenCode's TUI knows of: those of the conversation on screen, and those of the folder's others.
import { createEffect, createMemo, createSignal } from "solid-js";
import { messageOf } from "../../base/refusal.ts";
import type { AgentView, Calls, EventOf, InputOf, RequestView } from "../../client/api.ts";
import { LiveTree, readUntilDone } from "../view/live.ts";
import { type Screen, whileRendered } from "./screen.ts";

/** How many of the folder's latest trees the home screen counts. Older ones count once they are at work. */
const TREES_KNOWN_MAX = 50;

interface Content {
  agents: AgentView[];
  requests: RequestView[];
}

const NOTHING: Content = { agents: [], requests: [] };

export class Workers {
  private readonly own = createSignal(NOTHING);
  private readonly everywhere = createSignal(NOTHING);
  /** By tree. */
  private readonly conversations = createSignal(new Map<string, string>());
  /** Every read meets the same refusal, at each try. It is shown once, until the daemon answers again. */
  private reported: string | undefined;

  constructor(
    private readonly calls: Calls,
    private readonly screen: Screen,
  ) {}

  /** Keeps it current for as long as what is being rendered lasts. */
  track(): void {
    this.followFolder(whileRendered());
    const shown = createMemo(this.screen.conversation);
    createEffect(() => {
      const conversation = shown();
      this.own[1](NOTHING);
      if (conversation) this.followConversation(conversation, whileRendered());
    });
  }

  /** Those of the conversation on screen, with its root. On the home screen, those of every conversation. */
  inView(): AgentView[] {
    return this.screen.conversation() ? this.own[0]().agents : this.elsewhere().agents;
  }

  /** Of every conversation, so that leaving one hides none. */
  requests(): RequestView[] {
    return [...this.own[0]().requests, ...this.elsewhere().requests];
  }

  known(): AgentView[] {
    return [...this.own[0]().agents, ...this.elsewhere().agents];
  }

  /** As it is now, or as it was given while the daemon is away. */
  current(agent: AgentView): AgentView {
    return this.known().find(({ id }) => id === agent.id) ?? agent;
  }

  requestOf(id: string): RequestView | undefined {
    return this.requests().find(({ agent }) => agent === id);
  }

  conversationOf(tree: string): string | undefined {
    return this.conversations[0]().get(tree);
  }

  /** Reads what the screen needs and no key would ask for again. */
  load(read: () => Promise<unknown>, signal: AbortSignal): void {
    const report = (error: unknown) => {
      const message = `Coppice: ${messageOf(error)}`;
      if (message !== this.reported) this.screen.toast(message, "error");
      this.reported = message;
    };
    void readUntilDone(read, report, signal);
  }

  private elsewhere(): Content {
    const { agents, requests } = this.everywhere[0]();
    const ownTree = this.own[0]().agents[0]?.root;
    const isOther = ({ root }: { root: string }) => root !== ownTree && this.conversationOf(root) !== undefined;
    return { agents: agents.filter(isOther), requests: requests.filter(isOther) };
  }

  private listen(input: InputOf<"guestNews">, signal: AbortSignal, hear: (news: EventOf<"guestNews">) => void): void {
    const read = async () => {
      for await (const news of this.calls.stream("guestNews", input, signal)) hear(news);
    };
    this.load(read, signal);
  }

  /** The stream stays open after it has named the tree, since that tells the server half that a person is looking. */
  private followConversation(conversation: string, signal: AbortSignal): void {
    let isFollowing = false;
    this.listen({ host: "opencode", showing: { conversation, pid: process.pid } }, signal, ([news]) => {
      if (isFollowing || !news) return;
      isFollowing = true;
      const live = new LiveTree(this.calls, news.tree);
      const show = () => signal.aborted || this.own[1]({ agents: [...live.agents.values()], requests: live.requests });
      this.load(() => live.keep(signal, show), signal);
    });
  }

  private followFolder(signal: AbortSignal): void {
    const live = new LiveTree(this.calls);
    let resting: AgentView[] = [];
    let wasLive = false;
    const show = () => {
      const agents = new Map([...resting.map((agent) => [agent.id, agent] as const), ...live.agents]);
      this.everywhere[1]({ agents: [...agents.values()], requests: live.requests });
    };
    // Each connection begins with only the agents that are at work.
    const loadResting = async () => {
      resting = await this.calls.call("list", { trees: TREES_KNOWN_MAX });
      this.reported = undefined;
      show();
    };
    const onChange = () => {
      if (live.link === "live" && !wasLive) this.load(loadResting, signal);
      wasLive = live.link === "live";
      show();
    };
    const [conversations, setConversations] = this.conversations;
    this.listen({ host: "opencode" }, signal, (news) =>
      setConversations(new Map([...conversations(), ...news.map((each) => [each.tree, each.conversation] as const)])),
    );
    this.load(() => live.keep(signal, onChange), signal);
  }
}
