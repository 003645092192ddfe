import { parsePatch } from "../../base/patch.ts";
import type { AgentView, Calls } from "../../client/api.ts";
import { isBusy } from "../view/labels.ts";
import { LiveTranscript } from "../view/live.ts";
import { CUT_OFF, type UnreadRow } from "../view/transcript.ts";
import { agentCard } from "./draw/agents.ts";
import { BLANK, hints, type Line, linesOf, rule } from "./draw/lines.ts";
import { markdown, Prose } from "./draw/markdown.ts";
import { drawCall, drawReasoning, drawReply, drawStatus, drawUser, type RowLayout } from "./draw/rows.ts";
import { cyan, dim, spinner } from "./draw/style.ts";
import { DiffPager, textPager } from "./panels/pager.ts";
import type { Panel } from "./panels/panel.ts";
import { Scroller } from "./scroller.ts";

/** What a conversation needs of the app that shows it. */
interface ConversationOwner {
  readonly calls: Calls;
  readonly agent: AgentView | undefined;
  readonly unfolded: boolean;
  find(id: string): AgentView | undefined;
  /** Goes to an agent whose row was clicked. */
  enter(id: string): void;
  show(panel: Panel): void;
  attempt(work: () => unknown): void;
  load(read: () => Promise<unknown>, isWanted: () => boolean): void;
}

/** One agent's transcript on the screen. */
export class Conversation {
  readonly live: LiveTranscript;
  readonly scroller = new Scroller(true);
  private readonly drawn = new WeakMap<UnreadRow, RowLayout & { lines: Line[] }>();
  /** The keys of rows that were clicked, and so are folded the other way from the rest. */
  private readonly flipped = new Set<string>();
  private readonly draft = new Prose();
  private isLoading = false;

  constructor(
    private readonly app: ConversationOwner,
    agentId: string,
  ) {
    this.live = new LiveTranscript(app.calls, agentId);
  }

  draw(width: number, height: number): Line[] {
    const { rows } = this.live;
    const draft = [...this.drawDraft(width), ...this.drawUnreadOutput(width)];
    const linesAt = (index: number) => {
      const row = rows[index];
      return row ? this.drawRow(row, width) : draft;
    };
    const lines = this.scroller.view({ length: rows.length + 1, linesAt }, height);
    if (this.scroller.topBlock < height) this.loadEarlier();
    if (this.scroller.atEnd) return lines;
    const back = rule(hints({ end: "back to the latest" }), width);
    return [...lines.slice(0, -1), { text: back, click: () => this.scroller.toEnd() }];
  }

  private loadEarlier(): void {
    const { live } = this;
    if (this.isLoading || !live.hasEarlier) return;
    this.isLoading = true;
    const first = live.rows[0]?.key;
    const read = async () => {
      await live.loadEarlier();
      const added = live.rows.findIndex(({ key }) => key === first);
      this.scroller.prepended(Math.max(0, added));
      this.isLoading = false;
    };
    this.app.load(read, () => this.app.agent?.id === live.agentId);
  }

  private drawDraft(width: number): Line[] {
    const { text, reasoning } = this.live.draft;
    const { unfolded } = this.app;
    const thought = reasoning.trim();
    const latest = unfolded || text ? thought : thought.slice(thought.lastIndexOf("\n") + 1).slice(3 - width);
    return [
      ...(thought ? [BLANK, ...linesOf(drawReasoning(latest, { width, unfolded }))] : []),
      ...(text.trim() ? [BLANK, ...linesOf(drawReply(this.draft.draw(text, width - 2)))] : []),
    ];
  }

  /** What the user's commands printed is shown at once, though the agent reads it later. */
  private drawUnreadOutput(width: number): Line[] {
    const rows = this.live.unread.filter((row) => row.kind === "status" && row.byUser);
    return rows.flatMap((row) => this.drawRow(row, width));
  }

  private drawRow(row: UnreadRow, width: number): Line[] {
    const layout = { width, unfolded: this.app.unfolded !== this.flipped.has(row.key) };
    const drawn = this.drawn.get(row);
    if (drawn?.width === width && drawn.unfolded === layout.unfolded) return drawn.lines;
    const lines = [BLANK, ...this.drawAfresh(row, layout)];
    const isLive = row.kind === "delegation" || (row.kind === "call" && !row.result);
    if (!isLive) this.drawn.set(row, { ...layout, lines });
    return lines;
  }

  private drawAfresh(row: UnreadRow, layout: RowLayout): Line[] {
    const { app } = this;
    const flip = () => this.flipped.delete(row.key) || this.flipped.add(row.key);
    const opening = (id: string) => () => app.enter(id);
    switch (row.kind) {
      case "user":
        return linesOf(drawUser(row, layout), flip);
      case "text":
        return linesOf(drawReply([...markdown(row.text, layout.width - 2), ...(row.cutOff ? [dim(CUT_OFF)] : [])]));
      case "reasoning":
        return linesOf(drawReasoning(row.text, layout), flip);
      case "delegation": {
        const child = app.find(row.agentId);
        return linesOf(child ? agentCard(child, layout.width) : [dim(`┃ ${row.agentId}`)], opening(row.agentId));
      }
      case "status":
        return drawStatus(row, layout).map((text, index) => ({
          text,
          click: index === 0 && row.agentId ? opening(row.agentId) : flip,
        }));
      case "call": {
        const lines = linesOf(drawCall(row, layout, app.agent && isBusy(app.agent) ? spinner() : dim("○")), flip);
        const { resultSeq, summary } = row;
        if (!row.clipped || !layout.unfolded || !resultSeq) return lines;
        const click = () => app.attempt(() => this.openWhole(resultSeq, summary));
        return [...lines, { text: `    ${cyan("Click for the whole output")}`, click }];
      }
    }
  }

  private async openWhole(seq: number, title: string): Promise<void> {
    const { body } = await this.app.calls.call("entry", { target: this.live.agentId, seq });
    if (body.kind === "result")
      this.app.show(body.diff ? new DiffPager(title, parsePatch(body.diff)) : textPager(title, body.text));
  }
}
