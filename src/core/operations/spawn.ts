import { z } from "zod";
import { declaresHosts, LOCAL_HOST } from "../../config/hosts.ts";
import { type ConfigLookup, expandHome } from "../../config/lookup.ts";
import { loadSettings } from "../../config/settings.ts";
import { type AgentType, findType } from "../../config/types.ts";
import type { Access } from "../../permissions/access.ts";
import { chooseHost } from "../agents/host.ts";
import { prepareAgent, TO_MAKE_AGENTS } from "../agents/prepare.ts";
import { profileOf } from "../agents/profile.ts";
import { unlisted } from "../calls/spec.ts";
import type { Agent } from "../store/agents.ts";
import type { Tables } from "../store/tables.ts";
import { resolveOwn } from "../tree/addresses.ts";
import { earlierAnswer, prepareOnce } from "../tree/keys.ts";
import * as field from "./fields.ts";
import { agentOperation } from "./operation.ts";

export interface Spawned {
  id: string;
  notes: string[];
}

export const spawn = agentOperation({
  summary: "Start a child agent and return at once. Its outcome comes later, as mail.",
  input: z.strictObject({
    task: field.text.describe("The whole brief"),
    title: field.text.optional().describe("A few words, for people"),
    type: field.word.optional(),
    name: field.word.optional().describe("An address for it"),
    key: field.word.optional().describe("Makes a retry safe"),
    model: field.word.optional().describe("provider/model; default: yours"),
    effort: field.effort.optional(),
    isolation: z.enum(["worktree", "none"]).optional().describe("none: edit your files directly"),
    directory: field.path.optional().describe("An existing folder to work in"),
    from: field.address.optional().describe("A child whose unmerged work it starts with"),
    paths: z.array(field.path).max(1000).optional().describe("All that it may edit"),
    folders: z.array(field.path).max(100).optional().describe("Others it may use"),
    // Only where there are hosts is a model told of it.
    host: unlisted(field.word.describe("The machine for its worktree and commands")),
    fork: field.flag.describe("Start it with your history"),
    check: z.string().min(1).max(10_000).optional().describe("A command that must pass on its finished work"),
    budget: field.budget.optional(),
  }),
  needs: TO_MAKE_AGENTS,
  run: (context, input) =>
    prepareOnce(context.read, context.caller, input, async () => {
      const { read, caller, environments } = context;
      const parent = read.agents.get(caller.id);
      const lookup = environments.lookupOf(parent.rootId);
      const type = findType(lookup, typeNameOf(read, parent, input));
      const title = input.title ?? input.name ?? input.task;
      const from = input.from === undefined ? undefined : resolveOwn(read, caller, input.from);
      const folders = foldersOf(lookup, type, input);
      const make = await prepareAgent(context, lookup, { ...input, from, folders, type, title, brief: input.task });
      return (tx): Spawned => {
        const { agent, notes } = make(tx);
        const { host } = agent.workspace;
        const where = host === parent.workspace.host ? [] : [`It runs on ${host ?? LOCAL_HOST}.`];
        return { id: agent.id, notes: [...where, ...notes] };
      };
    }),
  tool: {
    name: "agent",
    concurrent: true,
    access({ read, caller, environments, workspaces }, input) {
      // A retry starts nothing.
      if (earlierAnswer(read, caller, input)) return [];
      const { type, fork, check, directory, paths } = input;
      const parent = read.agents.get(caller.id);
      const lookup = environments.lookupOf(parent.rootId);
      const asked = findType(lookup, typeNameOf(read, parent, { type, fork }));
      const accesses: Access[] = [{ kind: "use", tool: "agent", subject: asked.name }];
      if (check) accesses.push({ kind: "command", command: check });
      const profile = profileOf(asked, read.profiles.get(parent.profile));
      if (directory) accesses.push(workspaces.accessTo(directory, parent, profile));
      const placement = { profile, paths, folders: foldersOf(lookup, asked, input) };
      const withFolders = (host?: string) => [
        ...accesses,
        ...workspaces.accessesToFolders(parent, { ...placement, host }),
      ];
      if (parent.workspace.host === undefined && !declaresHosts(lookup)) return withFolders();
      // The rules are asked before the agent is prepared, so the host that it will get is worked out here too.
      const from = input.from === undefined ? undefined : resolveOwn(read, caller, input.from);
      const isolation = input.isolation ?? asked.isolation;
      const host = chooseHost(loadSettings(lookup), {
        parent,
        asked: input.host ?? asked.host,
        isSelfContained: workspaces.isSelfContained(parent, { ...placement, isolation, directory, from }),
        isForeign: asked.acp !== undefined,
      });
      if (host !== parent.workspace.host) accesses.push({ kind: "use", tool: "host", subject: host ?? LOCAL_HOST });
      return withFolders(host);
    },
    tell: ({ id, notes }) => ({ text: [`Started ${id}.`, ...notes].join(" "), agentId: id }),
  },
});

function foldersOf({ env }: ConfigLookup, type: AgentType, { folders = [] }: { folders?: string[] }): string[] {
  return [...(type.folders ?? []), ...folders].map((name) => expandHome(name, env));
}

function typeNameOf(tables: Tables, parent: Agent, { type, fork }: { type?: string; fork?: boolean }): string {
  return type ?? (fork && tables.traitsOf(parent).keepsHistory ? parent.type : "general");
}
