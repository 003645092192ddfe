// Reading an agent's changes, and merging them.
import { plural } from "../../base/text.ts";
import type { AgentView, AnswerOf } from "../../client/api.ts";
import { actionsOf, nameOf } from "../view/labels.ts";
import type { App } from "./app.ts";
import { choose } from "./panels/menu.ts";
import { DiffPager } from "./panels/pager.ts";

export async function showDiff(app: App, agent: AgentView): Promise<void> {
  const { files, patch, truncated } = await app.calls.call("diff", { target: agent.id });
  const isTurn = agent.workspace.kind === "shared";
  if (files.length === 0)
    return app.say(isTurn ? "No turn has changes in your files." : `${nameOf(agent)} has no changes.`);
  const title = `${isTurn ? "The last turn that changed your files" : nameOf(agent)} · ${plural(files.length, "file")}${truncated ? " · too long to show whole" : ""}`;
  const canMerge = actionsOf(agent).includes("merge");
  const m = () => {
    app.close(pager);
    app.attempt(() => merge(app, agent));
  };
  const pager = new DiffPager(title, patch, { keys: { m: canMerge && m }, hints: { m: canMerge && "merge" } });
  app.show(pager);
}

export async function merge(app: App, agent: AgentView): Promise<void> {
  const tell = ({ status, message }: AnswerOf<"merge">) =>
    app.say(message, status === "merged" ? "good" : status === "checkFailed" ? "bad" : "attention");
  app.say(`Merging ${nameOf(agent)}…`, "busy");
  const merged = await app.calls.call("merge", { target: agent.id });
  if (!merged.canHandBack) return tell(merged);
  app.notice = undefined;
  const handsBack = await choose(app, {
    title: "The merge conflicts",
    text: merged.message,
    choices: [
      { label: "Leave it", detail: "its work stays unmerged", value: false },
      { label: "Hand it back", detail: "the agent resolves the conflict", value: true },
    ],
  });
  if (handsBack) tell(await app.calls.call("merge", { target: agent.id, onConflict: "handBack" }));
}
