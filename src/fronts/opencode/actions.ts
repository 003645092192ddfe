// What a person can do with one worker from inside OpenCode.
import { oneLine } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { type AgentAction, actionsOf, nameOf } from "../view/labels.ts";
import { answerRequest } from "./requests.ts";
import { merge, showDiff } from "./review.ts";
import type { Choice } from "./screen.ts";
import type { Step, Ui } from "./ui.ts";

/** `open` shows the agent, where it is not shown already. */
export async function offerActions(ui: Ui, given: AgentView, open?: Step): Promise<void> {
  const { calls, screen, workers } = ui;
  const agent = workers.current(given);
  const target = agent.id;
  const actions: Partial<Record<AgentAction, Choice<Step>>> = {
    diff: { title: "See its changes", value: () => showDiff(ui, agent) },
    merge: { title: "Merge", description: "into its parent's files", value: () => merge(ui, agent) },
    interrupt: {
      title: "Interrupt",
      description: "cuts its step short",
      value: () => calls.call("interrupt", { target }),
    },
    stop: { title: "Stop", description: "with all below it", value: () => calls.call("stop", { target }) },
    resume: { title: "Resume", value: () => calls.call("resume", { target }) },
    close: { title: "Close", description: "saves its work", value: () => calls.call("close", { target }) },
    dismiss: { title: "Dismiss", description: "keeps everything", value: () => calls.call("hide", { target }) },
    bringBack: { title: "Bring back", value: () => calls.call("hide", { target, hidden: false }) },
  };
  const request = workers.requestOf(target);
  const choices = [
    ...(request ? [{ title: "Answer its request", value: () => answerRequest(ui, request) }] : []),
    ...(open ? [{ title: "Open", value: open }] : []),
    ...actionsOf(agent).flatMap((action) => actions[action] ?? []),
  ];
  const step = await screen.select<Step>(`${oneLine(nameOf(agent), 40)} (${target})`, choices);
  await step?.();
}
