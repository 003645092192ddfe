// What the user can do to an agent, from the list's menu or by a slash command.
import { plural, printable } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { describeShell, runShell } from "../../client/shell.ts";
import { type AgentAction, actionsOf, badgeOf, detailOf, nameOf } from "../view/labels.ts";
import type { App } from "./app.ts";
import { choose } from "./panels/menu.ts";
import { putInClipboard } from "./reports.ts";
import { merge, offerPullRequest, showDiff } from "./review.ts";

interface Action {
  command: string;
  summary: string;
  run(app: App, agent: AgentView): Promise<void>;
}

function hide(hidden: boolean): Action["run"] {
  return async (app, agent) => {
    await app.calls.call("hide", { target: agent.id, hidden });
    app.say(`${hidden ? "Dismissed" : "Brought back"} ${nameOf(agent)}.`);
  };
}

export async function stop(app: App, agent: AgentView): Promise<void> {
  const { stopped } = await app.calls.call("stop", { target: agent.id });
  app.say(
    stopped.length > 0 ? `Stopped ${plural(stopped.length, "agent")}. Nothing was deleted.` : "Nothing was running.",
  );
}

/** In the order in which they are offered. Writing and interrupting belong to the editor. */
export const ACTIONS = {
  diff: { command: "diff", summary: "See the agent's changes", run: showDiff },
  merge: { command: "merge", summary: "Bring the agent's changes into its parent's files", run: merge },
  pr: { command: "pr", summary: "Push the agent's work, and open a pull request", run: offerPullRequest },
  stop: { command: "stop", summary: "Stop the agent and all below it", run: stop },
  resume: {
    command: "continue",
    summary: "Resume the agent where it was cut off",
    async run(app, agent) {
      const { resumed } = await app.calls.call("resume", { target: agent.id, auto: app.launch.auto });
      app.say(resumed.length > 1 ? `Resumed ${plural(resumed.length, "agent")}.` : `Resumed ${nameOf(agent)}.`);
    },
  },
  dismiss: { command: "dismiss", summary: "Take the agent off the list", run: hide(true) },
  bringBack: { command: "bring-back", summary: "Put the agent back on the list", run: hide(false) },
  close: {
    command: "close",
    summary: "Stop the agent, save its work and free its worktree",
    async run(app, agent) {
      app.say(`Closing ${nameOf(agent)}…`, "busy");
      const { overran } = await app.calls.call("close", { target: agent.id });
      if (overran.length > 0) app.say(`Closed, but still being freed: ${overran.map(nameOf).join(", ")}.`, "attention");
      else app.say(`Closed ${nameOf(agent)}. Its work is saved.`);
    },
  },
  path: {
    command: "path",
    summary: "Copy the path of the agent's files, for an editor",
    async run(app, agent) {
      const { path, note } = await app.calls.call("path", { target: agent.id });
      await putInClipboard(app, path);
      app.say(`Copied ${path}${note ? `. ${note}` : ""}`, "good");
    },
  },
  shell: {
    command: "shell",
    summary: "Open a shell in the agent's files",
    async run(app, agent) {
      const announce = (text: string) => app.tui.terminal.write(`${printable(text)}\r\n`);
      await app.lendTerminal(() => runShell(app.calls, agent.id, (place) => announce(describeShell(place))));
    },
  },
} satisfies Partial<Record<AgentAction, Action>>;

export function actionsFor(agent: AgentView): Action[] {
  const possible: string[] = actionsOf(agent);
  return Object.entries(ACTIONS).flatMap(([name, action]) => (possible.includes(name) ? [action] : []));
}

/** The action on the open agent. If that has no changes to see or merge, the user picks one that has, or the root's last turn. */
export function bindAction(app: App, action: Action): (() => Promise<void>) | undefined {
  const { agent } = app;
  if (agent && actionsFor(agent).includes(action)) return () => action.run(app, agent);
  // A worktree with nothing to merge may still have a reviewer's changes, or files that a merge leaves out.
  if (action === ACTIONS.diff && agent?.parent && agent.workspace.kind === "worktree")
    return () => action.run(app, agent);
  const takesRoot = action === ACTIONS.diff || action === ACTIONS.pr;
  const isReview = takesRoot || action === ACTIONS.merge;
  const others = isReview ? app.agents.filter((each) => actionsFor(each).includes(action)) : [];
  const root = takesRoot && app.root?.workspace.kind === "shared" ? app.root : undefined;
  if (others.length === 0) return root && (() => action.run(app, root));
  return async () => {
    const choices = others.map((value) => ({
      label: nameOf(value),
      detail: [badgeOf(value).label, detailOf(value)].filter(Boolean).join(" · "),
      value,
    }));
    if (root)
      choices.push({
        label: nameOf(root),
        detail: action === ACTIONS.pr ? "all that it did to your files" : "what its last turn did to your files",
        value: root,
      });
    const chosen = await choose(app, { title: `Whose changes? /${action.command}`, choices, searchable: true });
    if (chosen) await action.run(app, chosen);
  };
}

export async function offerActions(app: App, agent: AgentView): Promise<void> {
  const choices = actionsFor(agent).map((action) => ({ label: action.command, detail: action.summary, value: action }));
  const action = await choose(app, { title: nameOf(agent), choices });
  await action?.run(app, app.find(agent.id) ?? agent);
}
