import { createMemo } from "solid-js";
import { plural } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { summaryOf } from "../view/agents.ts";
import { isBusy } from "../view/labels.ts";
import { COMMAND, openList } from "./list.ts";
import { element } from "./screen.ts";
import type { Ui } from "./ui.ts";
import { ONE_LINE, text, ticker } from "./widgets.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const SPINNER_MS = 120;

/** `columns` is the room that it has. With too little it says only what matters most. */
export function footer(ui: Ui, columns: () => number): object {
  const { screen, workers } = ui;
  const isWorking = createMemo(() => workers.inView().some((agent) => agent.parent !== null && isWorkingOn(agent)));
  const now = ticker(SPINNER_MS, isWorking);
  const spinner = () => (isWorking() ? `${SPINNER[Math.floor(now() / SPINNER_MS) % SPINNER.length]} ` : "");
  const urgent = createMemo(() => {
    const { length } = workers.requests();
    return length > 0 ? `? ${plural(length, "request")} · ` : "";
  });
  const rest = createMemo(() => {
    const counts = countsOf(workers.inView());
    if (counts.length === 0 && !urgent()) return "";
    const line = () => [...counts, `/${COMMAND.slash}`].join(" · ");
    while (counts.length > (urgent() ? 0 : 1) && `  ${urgent()}${line()}`.length > columns()) counts.pop();
    return line();
  });
  return element(
    "box",
    { flexDirection: "row", flexShrink: 0, visible: () => rest() !== "", onMouseUp: () => openList(ui) },
    // An empty text would still take a column.
    text(screen, "busy", spinner, { ...ONE_LINE, visible: isWorking }),
    text(screen, "attention", urgent, { ...ONE_LINE, visible: () => urgent() !== "" }),
    text(screen, "muted", rest, ONE_LINE),
  );
}

function isWorkingOn(agent: AgentView): boolean {
  return isBusy(agent) && agent.state !== "needs_input" && !agent.paused;
}

/** The most urgent first. */
function countsOf(agents: AgentView[]): string[] {
  const workers = agents.filter(({ parent }) => parent !== null);
  if (workers.length === 0) return [];
  const { agents: busy, workflows, cost } = summaryOf(agents);
  const finished = workers.filter((agent) => !isBusy(agent) && !agent.hidden);
  const unmerged = finished.filter(({ workspace }) => workspace.unmerged > 0).length;
  const counts = [busy, workflows, unmerged > 0 && `${unmerged} unmerged`];
  return [...counts, finished.length > unmerged && `${finished.length - unmerged} finished`, cost].flatMap(
    (count) => count || [],
  );
}
