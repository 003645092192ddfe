import { formatAge } from "../../base/format.ts";
import { plural } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { isBusy, nameOf } from "../view/labels.ts";
import type { App } from "./app.ts";
import { choose } from "./panels/menu.ts";

const WITH_FILES = [
  { label: "No", detail: "they stay as they are", value: false },
  { label: "Yes", detail: "undoes the agents' changes since, and keeps your own edits", value: true },
];

/** Opens a fork from before a message that the user picks, and puts that message in the editor. */
export async function rewind(app: App, root: AgentView): Promise<void> {
  const points = await app.calls.call("rewindPoints", { target: root.id });
  if (points.length === 0) return app.say("There is no message to go back to yet.");
  const choices = points.map((point) => ({
    label: point.line,
    detail: formatAge(Date.now() - point.at),
    value: point,
  }));
  const point = await choose(app, { title: "Go back to before which message?", choices, searchable: true });
  if (!point) return;
  const files = point.hasChanges && (await choose(app, { title: "Take your files back too?", choices: WITH_FILES }));
  if (files === undefined) return;
  const isRunning = app.agents.some(isBusy);
  const { agent, message, restored } = await app.calls.call("rewind", { target: root.id, seq: point.seq, files });
  app.open(agent);
  app.putInEditor(app.outbox.attachments.addMessage(message));
  const undone =
    restored.length > 0 ? ` Took back ${plural(restored.length, "file")}; \`coppice redo\` reverses that.` : "";
  app.say(`This is a fork. /resume has "${nameOf(root)}"${isRunning ? ", which is still running" : ""}.${undone}`);
}
