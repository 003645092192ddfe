import { plural } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { grouped, listed, treeRows } from "../../view/agents.ts";
import { offerActions } from "../actions.ts";
import type { App } from "../app.ts";
import { agentLine } from "../draw/agents.ts";
import { BLANK, dotted, hints, type Line, linesOf } from "../draw/lines.ts";
import { bold, dim, plain, yellow } from "../draw/style.ts";
import { searchField } from "./menu.ts";
import { dispatch, type Panel, page } from "./panel.ts";
import { Selection } from "./selection.ts";

type Item = { agent: AgentView; branch?: string } | { agent?: undefined; heading: string };

/** The tree's agents. Letters only ever search, so that typing cannot stop or close anything. */
export class AgentList implements Panel {
  private readonly search = searchField();
  private readonly selection = new Selection<Item>((item) => item.agent?.id);
  private asTree = false;
  private showHidden = false;

  constructor(private readonly app: App) {}

  draw(width: number, height: number): Line[] {
    const { agents } = this.app;
    const count = this.refresh();
    const hidden = agents.filter((agent) => agent.hidden).length;
    const title = dotted(bold("Agents"), dim(count < agents.length ? `${count} of ${agents.length}` : `${count}`));
    const keys = hints({
      enter: "open",
      "→": "actions",
      tab: this.asTree ? "groups" : "tree",
      "ctrl+a": hidden > 0 && `${this.showHidden ? "omit" : "show"} ${hidden} hidden`,
      esc: "back",
    });
    const none = agents.length > 0 ? `None of ${plural(agents.length, "agent")} matches.` : "No agents yet.";
    return page({ title, keys }, width, height, (room) => [
      ...linesOf(this.search.render(width)),
      BLANK,
      ...(count > 0 ? this.drawItems(width, room - 2) : [{ text: dim(`   ${none}`) }]),
    ]);
  }

  press(key: string): void {
    const agent = this.selection.current?.agent;
    const isBound = dispatch(key, {
      up: () => this.scroll(-1),
      down: () => this.scroll(1),
      enter: () => agent && this.app.open(agent),
      right: () => agent && this.app.attempt(() => offerActions(this.app, agent)),
      tab: () => (this.asTree = !this.asTree),
      "ctrl+a": () => (this.showHidden = !this.showHidden),
    });
    if (!isBound) {
      this.search.handleInput(key);
      this.selection.reset();
    }
    this.refresh();
  }

  scroll(lines: number): void {
    this.selection.move(lines);
  }

  /** Returns how many agents are listed. */
  private refresh(): number {
    const agents = listed(this.app.agents, { query: this.search.getValue(), showHidden: this.showHidden });
    const inGroups = () =>
      grouped(agents).flatMap(({ group, agents: members }, index): Item[] => [
        ...(index > 0 ? [{ heading: "" }] : []),
        { heading: `${bold((group === "Needs attention" ? yellow : plain)(group))} ${dim(`${members.length}`)}` },
        ...members.map((agent) => ({ agent })),
      ]);
    this.selection.update(this.asTree ? treeRows(agents) : inGroups());
    return agents.length;
  }

  private drawItems(width: number, height: number): Line[] {
    return this.selection.window(height).map(({ item, isCurrent, pointer }) => {
      if (!item.agent) return { text: ` ${item.heading}` };
      const { agent, branch } = item;
      const text = ` ${pointer}${agentLine(agent, width - 4, { branch, style: isCurrent ? bold : plain })}`;
      return { text, click: () => this.app.open(agent) };
    });
  }
}
