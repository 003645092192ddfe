// What a person can do with one worker or request from inside OpenCode.
import { createSignal } from "solid-js";
import { oneLine, printable } from "../../base/text.ts";
import type { AgentView, Calls, RequestView } from "../../client/api.ts";
import { type AgentAction, actionsOf, nameOf } from "../view/labels.ts";
import { LiveTranscript } from "../view/live.ts";
import { askerOf, linesOf, parseAnswer } from "../view/requests.ts";
import type { Row } from "../view/transcript.ts";
import { type Choice, element, type Screen } from "./screen.ts";

/** More would push the prompt out of the dialog, so it is shown on a page of its own first. */
const DETAIL_LINES_MAX = 8;
const DETAIL_CHARS_MAX = 400;
const RESULT_CHARS_SHOWN = 160;

interface Scrollbox {
  scrollBy(rows: number): void;
}

export async function openWorker(
  calls: Calls,
  screen: Screen,
  agent: AgentView,
  waiting: RequestView[],
): Promise<void> {
  const target = agent.id;
  const send = async () => {
    const text = await screen.prompt({ title: `Write to ${nameOf(agent)}`, description: "", placeholder: "Message" });
    if (text?.trim()) await calls.call("send", { to: target, text });
  };
  const actions: Partial<Record<AgentAction, Choice<() => Promise<unknown>>>> = {
    send: { title: "Send a message", value: send },
    stop: { title: "Stop", value: () => calls.call("stop", { target }) },
    resume: { title: "Resume", value: () => calls.call("resume", { target }) },
    close: { title: "Close", description: "saves its work", value: () => calls.call("close", { target }) },
    dismiss: { title: "Dismiss", description: "keeps everything", value: () => calls.call("hide", { target }) },
    bringBack: { title: "Bring back", value: () => calls.call("hide", { target, hidden: false }) },
  };
  const request = waiting.find((each) => each.agent === target);
  const choices = [
    ...(request ? [{ title: "Answer its request", value: () => answerRequest(calls, screen, request) }] : []),
    { title: "Open its transcript", value: () => showTranscript(calls, screen, agent) },
    ...actionsOf(agent).flatMap((action) => actions[action] ?? []),
  ];
  const act = await screen.select<() => Promise<unknown>>(`${nameOf(agent)} (${target})`, () => choices);
  await act?.();
}

export async function answerRequest(calls: Calls, screen: Screen, request: RequestView): Promise<void> {
  const { ask } = request;
  const title = `${oneLine(askerOf(request))} asks`;
  const whole = printable(linesOf(ask).join("\n"));
  const fits = whole.length <= DETAIL_CHARS_MAX && whole.split("\n").length <= DETAIL_LINES_MAX;
  if (!fits) await screen.show(() => page(screen, "Read this, then esc to answer", "top", () => whole));
  const placeholder = ask.kind === "permission" ? "y, a (always in this tree), or n and why" : "Your answer";
  while (true) {
    const typed = await screen.prompt({ title, description: fits ? whole : oneLine(whole, 200), placeholder });
    if (typed === undefined) return;
    const answer = parseAnswer(ask, typed);
    if (answer) return void (await calls.call("answer", { request: request.id, answer }));
  }
}

async function showTranscript(calls: Calls, screen: Screen, agent: AgentView): Promise<void> {
  const transcript = new LiveTranscript(calls, agent.id);
  const [text, setText] = createSignal("");
  const closed = new AbortController();
  const update = () => {
    const earlier = transcript.hasEarlier ? `\`coppice show ${agent.id}\` has what came before.` : "";
    const blocks = [earlier, ...transcript.rows.map(textOf), transcript.draft.text];
    setText(printable(blocks.filter(Boolean).join("\n\n")));
  };
  const shown = screen.show(() => page(screen, nameOf(agent), "bottom", text));
  await Promise.all([transcript.keep(closed.signal, update), shown.finally(() => closed.abort())]);
}

function textOf(row: Row): string {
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

function page(screen: Screen, title: string, start: "top" | "bottom", text: () => string): object {
  const height = Math.floor(screen.size.height / 2);
  const layout = { height, stickyScroll: start === "bottom", stickyStart: start };
  const body = element("scrollbox", layout, element("text", { fg: screen.colour("text") }, text));
  const scroll = (rows: number) => () => (body as Scrollbox).scrollBy(rows);
  screen.bind({ up: scroll(-1), down: scroll(1), pageup: scroll(1 - height), pagedown: scroll(height - 1) });
  return element(
    "box",
    { paddingLeft: 2, paddingRight: 2, paddingBottom: 1, gap: 1 },
    element(
      "box",
      { flexDirection: "row", justifyContent: "space-between" },
      element("text", { fg: screen.colour("text") }, title),
      element("text", { fg: screen.colour("muted") }, "↑↓ scroll · esc"),
    ),
    body,
  );
}
