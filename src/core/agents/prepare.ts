// The one way in which an agent is made: a root when the user asks, and a child when an agent does.

import type { Effort, Image } from "../../base/message.ts";
import type { Budget, Profile } from "../../base/profile.ts";
import { Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import { withoutSecrets } from "../../config/hook-secrets.ts";
import type { ConfigLookup } from "../../config/lookup.ts";
import { loadSettings } from "../../config/settings.ts";
import { startNotices } from "../../config/start-notices.ts";
import type { AgentType } from "../../config/type-file.ts";
import { programEnv } from "../../models/program-env.ts";
import type { AgentCaller, Context, User } from "../operations/operation.ts";
import type { Agent } from "../store/agents.ts";
import type { Commit } from "../store/store.ts";
import type { Tables, Tx } from "../store/tables.ts";
import type { Placement } from "../supervisor/workspace-provider.ts";
import { requirePrice } from "../tree/budget.ts";
import { logWarning } from "../tree/log.ts";
import { notify, send } from "../tree/mail.ts";
import type { Seed } from "../tree/spawn.ts";
import { admit, createTree, spawn } from "../tree/spawn.ts";
import { TITLE_CHARS_MAX } from "../tree/titles.ts";
import { chooseHost } from "./host.ts";
import { deniedToolsNote, inheritedFrom, profileOf } from "./profile.ts";

export const TO_MAKE_AGENTS = ["environments", "workspaces", "engines"] as const;
export type MakeContext<Who = User | AgentCaller> = Context<Who, (typeof TO_MAKE_AGENTS)[number]>;

export interface AgentRequest extends Pick<Placement, "isolation" | "directory" | "from" | "paths" | "folders"> {
  type: AgentType;
  /** By default, the first that accepts the type. */
  engine?: string;
  title: string;
  name?: string;
  model?: string;
  /** As the caller wrote it. */
  host?: string;
  effort?: Effort;
  budget?: Budget;
  /** Its first mail. Only a root can do without, and is then idle. */
  brief?: string;
  /** For a child. */
  check?: string;
  fork?: boolean;
  /** For a root. */
  id?: string;
  images?: Image[];
  planning?: boolean;
  auto?: boolean;
  unattended?: boolean;
}

export interface Made {
  agent: Agent;
  /** What whoever asked should know, such as a setting that was ignored or a model that was replaced. */
  notes: string[];
}

const FORKED =
  "You are a fork: a child that has its parent's history. Do only the task below, then end with your answer.";

/** Does all that is slow, and changes nothing. The commit makes the agent, and for a root its tree in `lookup.folder`. */
export async function prepareAgent(
  context: MakeContext,
  lookup: ConfigLookup,
  request: AgentRequest,
): Promise<Commit<Made>> {
  const { read, caller, engines, workspaces } = context;
  const { type, name, check, budget } = request;
  const parent = caller.kind === "agent" ? read.agents.get(caller.id) : undefined;
  if (parent) admit(read, parent, name);
  const settings = loadSettings(lookup);
  const above = parent ? read.agents.lineage(parent) : [];
  const assigned = await engines.assign({ read, above, type, model: request.model, lookup, settings }, request.engine);
  const { engine, model, priced = true, program } = assigned;
  requirePrice(read, { name: model, priced }, parent, budget);
  if (parent && request.fork) requireForkable(read, parent, engine);

  const hooks = type.hooks?.map((hook) => withoutSecrets(hook, lookup.home));
  /** It is asked again in the commit, since the parent's authority may change during the awaits. */
  const profileIn = (tables: Tables): Profile => {
    const inherited = parent
      ? tables.profiles.get(tables.agents.get(parent.id).profile)
      : { ...inheritedFrom(settings), planning: request.planning ?? false };
    return profileOf({ ...type, acp: program, hooks }, inherited);
  };
  const id = request.id ?? read.agents.newId();
  const wanted = { ...request, id, profile: profileIn(read), isolation: request.isolation ?? type.isolation };
  // A workflow or a guest runs no command of its own, so it stays where it was started.
  const mayMove = request.engine === undefined;
  const host = chooseHost(settings, {
    parent,
    asked: request.host ?? (mayMove ? type.host : undefined),
    isSelfContained: mayMove && parent !== undefined && workspaces.isSelfContained(parent, wanted),
    isForeign: program !== undefined,
  });
  const placement = { ...wanted, host };
  const { workspace, note, briefing } = await (parent
    ? workspaces.placeChild(parent, placement)
    : workspaces.placeRoot(lookup.folder, programEnv(lookup), placement));
  const effort = request.effort ?? type.effort ?? (parent ? parent.effort : settings.effort) ?? null;
  const labels = { title: oneLine(request.title, TITLE_CHARS_MAX), name: name && oneLine(name, 200), type: type.name };
  const ofSetup = parent
    ? [deniedToolsNote(placement.profile, parent.depth + 1, type)]
    : [...settings.notices, ...startNotices(lookup)];
  const notes = [...ofSetup, assigned.note, note].filter((each) => each !== undefined);
  return (tx) => {
    const seed = { ...labels, id, engine, model, effort, workspace, check, budget, profile: profileIn(tx) };
    if (parent) spawn(tx, parent.id, seed, briefOf(parent, request), request);
    else addRoot(context, tx, { lookup, seed }, request);
    for (const text of type.hookNotices ?? []) logWarning(tx, id, text);
    if (briefing) notify(tx, id, briefing);
    return { agent: tx.agents.get(id), notes };
  };
}

function addRoot(
  { environments, caller }: MakeContext,
  tx: Tx,
  { lookup, seed }: { lookup: ConfigLookup; seed: Seed },
  { brief, images, auto = false, unattended = false }: AgentRequest,
): void {
  const env = environments.store(tx, lookup);
  const root = createTree(tx, seed, { folder: lookup.folder, env, auto, unattended });
  if (brief !== undefined) send(tx, caller, root, brief, images);
}

function requireForkable(tables: Tables, parent: Agent, engine: string): void {
  if (tables.traitsOf(parent).keepsHistory && tables.traitsOf({ engine }).keepsHistory) return;
  throw new Refusal(
    "cannot_fork",
    "Only Coppice's own agents can share a history. Leave out fork, and write a whole brief.",
  );
}

/** A fork is told what its parent was told. Its type adds to that only by way of the brief. */
function briefOf(parent: Agent, { brief = "", fork, type }: AgentRequest): string {
  return fork ? [FORKED, type.name !== parent.type && type.prompt, brief].filter(Boolean).join("\n\n") : brief;
}
