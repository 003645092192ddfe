// The slash commands.

import { parseCommandLine } from "../../base/command-line.ts";
import { formatAge } from "../../base/format.ts";
import { EFFORTS } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import { foldName, plural } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { badgeOfTree, isBusy, nameOf } from "../view/labels.ts";
import { ACTIONS, bindAction, stop } from "./actions.ts";
import type { App } from "./app.ts";
import { AgentList } from "./panels/agent-list.ts";
import { helpPager } from "./panels/help.ts";
import { askLine } from "./panels/line-prompt.ts";
import { choose } from "./panels/menu.ts";
import { openWorkflows } from "./panels/workflow.ts";
import { copyText, exportTree, lastReply, showContext, showCost, showServers } from "./reports.ts";
import { rewind } from "./rewind.ts";
import { manageServices, runningServices } from "./services.ts";
import { logIn, offerTrust, pickModel, setUpModel } from "./setup.ts";

export interface SlashCommand {
  name: string;
  /** What other tools call it. */
  aliases?: string[];
  argument?: string;
  summary: string;
  /** What it would do now, or false if it cannot work now. */
  bind(app: App): ((argument: string) => unknown) | false | undefined;
}

const COMMANDS: SlashCommand[] = [
  { name: "agents", summary: "List this tree's agents", bind: (app) => () => app.toggle(AgentList) },
  { name: "new", aliases: ["clear"], summary: "Start a new conversation", bind: (app) => () => startAfresh(app) },
  {
    name: "resume",
    aliases: ["sessions"],
    summary: "Open an earlier conversation",
    bind: (app) => () => pickTree(app),
  },
  { name: "plan", summary: "Turn plan mode on or off", bind: (app) => () => togglePlanning(app) },
  {
    name: "model",
    aliases: ["models"],
    argument: "[NAME]",
    summary: "Change the agent's model",
    bind: (app) => isConfigurable(app.agent) && ((name) => changeModel(app, name)),
  },
  {
    name: "effort",
    argument: "[LEVEL]",
    summary: "Change how hard the model thinks",
    bind: (app) => isConfigurable(app.agent) && ((level) => changeEffort(app, level)),
  },
  {
    name: "compact",
    summary: "Summarize the history before the next step",
    bind: (app) => app.agent && isConfigurable(app.agent) && compact.bind(null, app, app.agent),
  },
  {
    name: "context",
    summary: "See what fills the agent's context window",
    bind: (app) => app.agent && isConfigurable(app.agent) && showContext.bind(null, app, app.agent),
  },
  {
    name: "cost",
    aliases: ["usage"],
    summary: "See what each agent has cost",
    bind: (app) => app.root && showCost.bind(null, app, app.root),
  },
  {
    name: "copy",
    summary: "Copy the agent's last reply",
    bind(app) {
      const text = lastReply(app);
      return text !== undefined && (() => copyText(app, text));
    },
  },
  {
    name: "export",
    argument: "[FILE]",
    summary: "Save the whole tree as Markdown, or as FILE.json",
    bind: (app) => app.root && exportTree.bind(null, app, app.root),
  },
  {
    name: "rename",
    argument: "[TITLE]",
    summary: "Give the agent a new title",
    bind: (app) => app.agent && rename.bind(null, app, app.agent),
  },
  {
    name: "rewind",
    summary: "Go back to an earlier message, in a fork",
    bind: (app) => app.root && isConfigurable(app.root) && rewind.bind(null, app, app.root),
  },
  { name: "undo", summary: "Take back the last turn's changes to your files", bind: (app) => revert(app, "undo") },
  { name: "redo", summary: "Put back what /undo took", bind: (app) => revert(app, "redo") },
  ...Object.values(ACTIONS).map(
    (action): SlashCommand => ({
      name: action.command,
      summary: action.summary,
      bind: (app) => bindAction(app, action),
    }),
  ),
  {
    name: "stop-all",
    summary: "Stop the whole tree",
    bind: (app) => app.root && app.agents.some(isBusy) && stop.bind(null, app, app.root),
  },
  {
    name: "workflows",
    summary: "See a workflow's phases and steps",
    bind: (app) => app.agents.some(({ engine }) => engine === "workflow") && (() => openWorkflows(app)),
  },
  {
    name: "services",
    summary: "See a service's log, or stop it",
    bind: (app) => runningServices(app).length > 0 && (() => manageServices(app)),
  },
  { name: "mcp", summary: "See the MCP servers and their tools", bind: (app) => () => showServers(app) },
  {
    name: "login",
    summary: "Store a provider's API key",
    bind: (app) => () => (app.defaultModel ? logIn(app) : setUpModel(app)),
  },
  {
    name: "trust",
    summary: "Review what this project's settings ask for",
    bind: (app) => async () => (await offerTrust(app)) || app.say("Nothing here waits for your trust."),
  },
  { name: "help", summary: "List the keys and commands", bind: (app) => () => app.show(helpPager(COMMANDS)) },
  { name: "quit", aliases: ["exit"], summary: "Leave; the agents go on", bind: (app) => () => app.ended.resolve() },
];

export function commandNamed(typed: string): SlashCommand | undefined {
  return COMMANDS.find(({ name, aliases = [] }) => [name, ...aliases].map(foldName).includes(foldName(typed)));
}

/** Those that begin so and can work now. Enter runs the first, so a whole name never leads to another command. */
export function commandsFor(app: App, typed: string): SlashCommand[] {
  const named = commandNamed(typed);
  if (named && !named.bind(app)) return [];
  const longer = COMMANDS.filter(
    (each) => each !== named && each.name.startsWith(typed.toLowerCase()) && each.bind(app),
  );
  return named ? [named, ...longer] : longer;
}

/** The command that a text is, or undefined if it is a message or a custom command. */
export function commandIn(app: App, text: string): (() => unknown) | undefined {
  const { name = "", argument = "" } = parseCommandLine(text) ?? {};
  const command = commandNamed(name);
  if (!command) return undefined;
  const run = command.bind(app);
  if (!run) {
    const why = app.agent ? `${nameOf(app.agent)} is ${app.agent.state}` : "there is no agent yet";
    return () => app.say(`/${command.name} cannot work now: ${why}. Type / to see what can.`, "bad");
  }
  if (argument && !command.argument) throw new Refusal("usage", `/${command.name} takes nothing after it.`);
  return () => run(argument);
}

/** With no agent yet, the choice is for the next one. */
function isConfigurable(agent: AgentView | undefined): boolean {
  return !agent || agent.traits.keepsHistory;
}

function startAfresh(app: App): void {
  const busy = app.agents.filter(isBusy).length;
  app.open(undefined);
  if (busy > 0) app.say(`Left ${plural(busy, "agent")} running. /resume goes back.`);
}

export async function pickTree(app: App): Promise<void> {
  const trees = await app.calls.call("trees", { limit: 500 });
  if (trees.length === 0) return app.say("Nothing has run in this folder yet.");
  const choices = trees.map((tree) => {
    const { root, agents, spokenAt } = tree;
    const state = badgeOfTree(tree).label;
    const age = formatAge(Date.now() - spokenAt);
    return {
      label: nameOf(root),
      detail: `${state} · ${plural(agents, "agent")} · ${age}`,
      keywords: state,
      value: root,
    };
  });
  const root = await choose(app, { title: "Earlier conversations", choices, searchable: true });
  if (root) app.open(root);
}

export async function togglePlanning(app: App): Promise<void> {
  const { root, next } = app;
  const planning = !(root ?? next).planning;
  if (root) await app.calls.call("configure", { target: root.id, planning });
  next.planning = planning;
  app.say(planning ? "Plan mode is on: nothing can be edited." : "Plan mode is off.");
}

async function changeModel(app: App, name: string): Promise<void> {
  const { agent } = app;
  const asked = name || (await pickModel(app));
  if (!asked) return;
  if (agent) {
    const { model } = await app.calls.call("configure", { target: agent.id, model: asked });
    if (agent.parent === null) app.next.model = model;
    return app.say(`${nameOf(agent)} uses ${model} from its next step.`);
  }
  app.defaultModel = (await app.calls.call("useModel", { model: asked })).model;
  app.next.model = app.defaultModel;
  app.say(`${app.defaultModel} is your default model.`);
}

async function changeEffort(app: App, level: string): Promise<void> {
  const { agent, next } = app;
  const choices = EFFORTS.map((value) => ({ label: value, value }));
  const named = EFFORTS.find((each) => each === level.toLowerCase());
  if (level && !named) throw new Refusal("usage", `/effort takes one of ${EFFORTS.join(", ")}.`);
  const effort =
    named ?? (await choose(app, { title: "Effort", choices, initial: (agent ?? next).effort ?? undefined }));
  if (!effort) return;
  if (agent) await app.calls.call("configure", { target: agent.id, effort });
  if (!agent?.parent) next.effort = effort;
}

async function compact(app: App, agent: AgentView): Promise<void> {
  await app.calls.call("configure", { target: agent.id, compact: true });
  app.say("The history will be summarized before the next step.");
}

async function rename(app: App, agent: AgentView, given: string): Promise<void> {
  const title = given || (await askLine(app, { title: "Rename", text: `Its title is now "${agent.title}".` }));
  if (title) await app.calls.call("rename", { target: agent.id, title });
}

function revert(app: App, operation: "undo" | "redo"): ReturnType<SlashCommand["bind"]> {
  const { root } = app;
  return root && (async () => app.say((await app.calls.call(operation, { target: root.id })).message, "good"));
}
