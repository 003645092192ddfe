// One worker's transcript as it is written, with a box to write to it.
import { createMemo, createSignal } from "solid-js";
import { oneLine } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { actionsOf, badgeOf, costOf, detailOf, nameOf, whenRead } from "../view/labels.ts";
import { LiveTranscript } from "../view/live.ts";
import { linesOf } from "../view/requests.ts";
import type { RowBody } from "../view/transcript.ts";
import { offerActions } from "./actions.ts";
import { element, whileRendered } from "./screen.ts";
import { attempt, repeat, type Step, type Ui } from "./ui.ts";
import { frame, input, scroller, text } from "./widgets.ts";

const RESULT_CHARS_SHOWN = 160;
const WAITING_CHARS_SHOWN = 200;

export function openWorker(ui: Ui, agent: AgentView): Promise<void> {
  // What has been typed outlasts a visit to the actions.
  const draft = { text: "" };
  return repeat(ui, () => ui.screen.page<Step>((finish) => workerPage(ui, agent, draft, finish)));
}

function workerPage(ui: Ui, opened: AgentView, draft: { text: string }, finish: (step?: Step) => void): object {
  const { screen, workers } = ui;
  const agent = createMemo(() => workers.current(opened));
  const transcript = follow(ui, opened.id);
  const title = () => {
    const { symbol, label } = badgeOf(agent());
    return [oneLine(nameOf(agent()), 36), `${symbol} ${label}`, detailOf(agent()), agent().model, costOf(agent())]
      .filter(Boolean)
      .join(" · ");
  };
  const history = createMemo(() => {
    const { hasEarlier, rows } = transcript();
    const earlier = hasEarlier ? `\`coppice show ${opened.id}\` has what came before.` : "";
    return [earlier, ...rows.map(textOf)].filter(Boolean).join("\n\n");
  });
  const waiting = () => {
    const unread = transcript().unread.map((row) => `Waiting: ${oneLine(textOf(row), WAITING_CHARS_SHOWN)}`);
    const request = workers.requestOf(opened.id);
    const asks = request && `? ${oneLine(linesOf(request.ask)[0] ?? "", WAITING_CHARS_SHOWN)} (tab to answer)`;
    return [...unread, unread.length > 0 && whenRead(agent()), asks].filter(Boolean).join("\n");
  };
  const body = scroller(
    screen,
    { start: "bottom" },
    text(screen, "plain", history),
    text(screen, "plain", () => transcript().draft.text, { marginTop: 1 }),
    text(screen, "attention", waiting),
  );
  screen.bind({ escape: () => finish(), tab: () => finish(() => offerActions(ui, agent())) });
  const canSend = () => actionsOf(agent()).includes("send");
  const hints = () => [canSend() && "enter send", "tab actions", "↑↓ scroll", "esc back"];
  return frame(screen, title, hints, body, ...(opened.traits.converses ? [composer(ui, opened, draft)] : []));
}

function follow(ui: Ui, id: string): () => LiveTranscript {
  const live = new LiveTranscript(ui.calls, id);
  const [latest, setLatest] = createSignal({ live });
  const signal = whileRendered();
  ui.workers.load(() => live.keep(signal, () => setLatest({ live })), signal);
  return () => latest().live;
}

function composer(ui: Ui, agent: AgentView, draft: { text: string }): object {
  const { calls, screen } = ui;
  const field = input(screen, `Write to ${oneLine(nameOf(agent), 40)}`, (typed) => {
    draft.text = typed;
  });
  field.value = draft.text;
  const send = async () => {
    const { text: typed } = draft;
    if (!typed.trim()) return;
    field.value = "";
    await calls.call("send", { to: agent.id, text: typed }).catch((error) => {
      draft.text = typed + draft.text;
      field.value = draft.text;
      throw error;
    });
  };
  screen.bind({ return: () => void attempt(ui, send) });
  return element("box", { border: true, borderColor: screen.colour("muted"), flexShrink: 0, paddingLeft: 1 }, field);
}

function textOf(row: RowBody): string {
  switch (row.kind) {
    case "user":
      return `> ${row.text}`;
    case "text":
      return row.text;
    case "reasoning":
      return "";
    case "call":
      return `→ ${row.summary}\n  ${row.result ? oneLine(row.result.text, RESULT_CHARS_SHOWN) : "…"}`;
    case "delegation":
      return `→ started ${row.agentId}`;
    case "status":
      return row.minor
        ? ""
        : [`■ ${row.heading}`, row.cause, row.text, ...(row.facts ?? [])].filter(Boolean).join("\n");
  }
}
