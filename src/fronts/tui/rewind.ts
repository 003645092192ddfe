import { formatDuration } from "../../base/format.ts";
import type { AgentView } from "../../client/api.ts";
import { isBusy, nameOf } from "../view/labels.ts";
import type { App } from "./app.ts";
import { choose } from "./panels/menu.ts";

/** Opens a fork from before a message that the user picks, and puts that message in the editor. */
export async function rewind(app: App, root: AgentView): Promise<void> {
  const points = await app.calls.call("rewindPoints", { target: root.id });
  if (points.length === 0) return app.say("There is no message to go back to yet.");
  const choices = points.map(({ seq, at, line }) => ({
    label: line,
    detail: `${formatDuration(Math.max(0, Date.now() - at)).split(" ")[0]} ago`,
    value: seq,
  }));
  const seq = await choose(app, { title: "Go back to before which message?", choices, searchable: true });
  if (!seq) return;
  const isRunning = app.agents.some(isBusy);
  const { agent, message } = await app.calls.call("rewind", { target: root.id, seq });
  app.open(agent);
  app.putInEditor(app.outbox.attachments.addMessage(message));
  app.say(`This is a fork. /resume has "${nameOf(root)}"${isRunning ? ", which is still running" : ""}.`);
}
