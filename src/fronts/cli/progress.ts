// The three ways in which a command shows a tree at work.
import { hasCode } from "../../base/refusal.ts";
import type { AgentView, Calls, RequestView, TreeEvent } from "../../client/api.ts";
import { badgeOf, detailOf, isBusy, nameOf } from "../view/labels.ts";
import { agentLines } from "./agent-lines.ts";
import { note, paintFor, printJson, STDERR, write } from "./output.ts";
import { askPerson, describeRequest } from "./requests.ts";

export interface Progress {
  /** How long changes may be gathered before it is told. */
  batchMs: number;
  update(event: TreeEvent): void;
  /** Something that is not about an agent, such as the loss of the daemon. */
  say(text: string): void;
  end(): void;
}

/** Returns a function that gives the requests that it has not given before. */
function unseenRequests(): (requests: RequestView[]) => RequestView[] {
  const seen = new Set<string>();
  return (requests) => requests.filter(({ id }) => !seen.has(id) && seen.add(id));
}

export function jsonProgress(): Progress {
  const unseen = unseenRequests();
  const lastSeqs = new Map<string, number>();
  return {
    batchMs: 30,
    update({ agents, entries, requests }) {
      for (const agent of agents) printJson({ type: "agent", agent });
      for (const entry of entries) {
        // After a reconnection the feed begins again.
        if (entry.seq <= (lastSeqs.get(entry.agentId) ?? 0)) continue;
        lastSeqs.set(entry.agentId, entry.seq);
        printJson({ type: "entry", entry });
      }
      for (const request of unseen(requests)) printJson({ type: "request", request });
    },
    say: (text) => printJson({ type: "notice", text }),
    end: () => undefined,
  };
}

/** One batch can hold the end of a child and that of the parent who waited for it. */
function childrenEndFirst(agents: AgentView[]): AgentView[] {
  const ended = agents.filter((agent) => !isBusy(agent));
  return [...agents.filter(isBusy), ...ended.toSorted((a, b) => b.depth - a.depth)];
}

/** A line for each change that matters, for a log. */
export function plainProgress(since: number): Progress {
  const unseen = unseenRequests();
  const shown = new Map<string, string>();
  return {
    batchMs: 250,
    update({ agents, requests }) {
      const lines = childrenEndFirst(agents).flatMap((agent) => {
        if (!isBusy(agent) && agent.updatedAt < since) return [];
        const works = ["starting", "running", "waiting"].includes(agent.state);
        const held = agent.held ? detailOf(agent) : "";
        const line = `${agent.id} ${nameOf(agent)}: ${held || (works ? "working" : badgeOf(agent).label)}`;
        if (shown.get(agent.id) === line) return [];
        shown.set(agent.id, line);
        return line;
      });
      lines.push(
        ...unseen(requests).map(
          (request) => `${describeRequest(request, paintFor(STDERR))}\n  Answer with \`coppice answer\`.`,
        ),
      );
      if (lines.length > 0) note(lines.join("\n"));
    },
    say: note,
    end: () => undefined,
  };
}

const TICK_MS = 1000;

/** The live tree, redrawn in place. It steps aside while a request is put to the person. */
export class TerminalProgress implements Progress {
  readonly batchMs = 60;
  private readonly agents = new Map<string, AgentView>();
  private readonly ticker = setInterval(() => this.draw(), TICK_MS);
  private readonly unseen = unseenRequests();
  private drawn = 0;
  private waiting: RequestView[] = [];
  private asking: { id: string; controller: AbortController } | undefined;

  constructor(
    private readonly calls: Calls,
    private readonly since: number,
  ) {}

  update({ agents, requests }: TreeEvent): void {
    for (const agent of agents) {
      if (isBusy(agent) || agent.updatedAt >= this.since || agent.parent === null) this.agents.set(agent.id, agent);
    }
    this.waiting = requests;
    // It was answered elsewhere, or withdrawn.
    if (!requests.some(({ id }) => id === this.asking?.id)) this.asking?.controller.abort();
    this.draw();
    this.askNext();
  }

  say(text: string): void {
    this.erase();
    note(text);
  }

  end(): void {
    clearInterval(this.ticker);
    this.waiting = [];
    this.asking?.controller.abort();
    this.asking = undefined;
    this.draw();
    this.drawn = 0;
  }

  private askNext(): void {
    const request = !this.asking && this.waiting.find((each) => this.unseen([each]).length > 0);
    if (!request) return;
    this.erase();
    const asking = { id: request.id, controller: new AbortController() };
    this.asking = asking;
    askPerson(request, asking.controller.signal)
      .then(async (answer) => {
        if (answer) await this.calls.call("answer", { request: request.id, answer });
        else if (asking.controller.signal.aborted) note("  It was answered elsewhere, or withdrawn.");
        else note(`  It still waits. Answer with \`coppice answer ${request.id}\`.`);
      })
      .catch((error) => hasCode(error, "unknown_request") || note(`${error.message} Answer with \`coppice answer\`.`))
      .finally(() => {
        if (this.asking === asking) this.asking = undefined;
        this.askNext();
      });
  }

  private erase(): void {
    write(STDERR, this.moveUp());
    this.drawn = 0;
  }

  private moveUp(): string {
    return this.drawn > 0 ? `\x1b[${this.drawn}A\r\x1b[J` : "";
  }

  private draw(): void {
    if (this.asking) return;
    const columns = process.stderr.columns || 80;
    const room = Math.max(2, (process.stderr.rows || 24) - 3);
    const all = [...this.agents.values()];
    const kept = new Set(all.toSorted((a, b) => Number(isBusy(b)) - Number(isBusy(a))).slice(0, room));
    const lines = agentLines(
      all.filter((agent) => kept.has(agent)),
      paintFor(STDERR),
      Math.floor(columns * 0.4),
    );
    if (all.length > kept.size) lines.push(`… and ${all.length - kept.size} more`);
    write(STDERR, this.moveUp() + lines.map((line) => `${Bun.sliceAnsi(line, 0, columns - 1, "…")}\n`).join(""));
    this.drawn = lines.length;
  }
}
