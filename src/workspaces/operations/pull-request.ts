import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import { oneLine, plural } from "../../base/text.ts";
import * as field from "../../core/operations/fields.ts";
import { type Context, lookupOf, operation, type User } from "../../core/operations/operation.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Outcome } from "../../core/store/outcome.ts";
import type { Tables } from "../../core/store/tables.ts";
import { resolveAddress } from "../../core/tree/addresses.ts";
import { label } from "../../core/tree/envelope.ts";
import { lastOutcome } from "../../core/tree/outcomes.ts";
import { rootToContinue } from "../../core/tree/resume.ts";
import { isBusy } from "../../core/tree/states.ts";
import { programEnv } from "../../models/program-env.ts";
import { makeBranch, previewBranch } from "../copies/branch.ts";
import { warningsOf } from "../facts.ts";
import { wasMerged } from "../files.ts";
import { BODY_CHARS_MAX, describeWork } from "../pull-requests/description.ts";
import { askGit, findForge, openRequest, push, type Shell } from "../pull-requests/forge.ts";
import { branchWorkOf, caveatsOfBranch } from "./branch.ts";

const NEEDS = ["workspaceManager", "environments"] as const;
type PullRequestContext = Context<User, (typeof NEEDS)[number]>;

/** A model's provider may take these too, which keeps them from other programs. */
const FORGE_TOKENS = ["GH_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN"];

const words = z.string().refine((text) => !text.includes("\0"), "It holds a null character");
const input = z.strictObject({
  target: field.address.optional().describe("By default, the root of the folder's latest tree"),
  branch: field.word.pipe(words).optional().describe("The branch to make"),
  base: field.word.pipe(words).optional().describe("The branch to merge into"),
  remote: field.word.optional(),
  title: field.word.pipe(words).optional(),
  // To glab, "-" means to open an editor.
  body: words.trim().min(2).max(BODY_CHARS_MAX).optional(),
  draft: field.flag,
});

function shellIn(context: PullRequestContext, cwd: string): Shell {
  const tokens = Object.entries(context.caller.env).filter(([name]) => FORGE_TOKENS.includes(name));
  return { cwd, env: { ...programEnv(lookupOf(context, cwd)), ...Object.fromEntries(tokens) }, signal: context.signal };
}

function branchNameOf({ id, name, title }: Agent): string {
  const parts =
    (name ?? title)
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? [];
  return `coppice/${[...parts.slice(0, 5).map((part) => part.slice(0, 20)), id].join("-")}`;
}

/** The agent's, and those of the agents below it whose work it holds. */
function outcomesOf(read: Tables, agent: Agent): [Agent, Outcome][] {
  const isHeld = ({ workspace: { source, unmerged } }: Agent) => !source || (unmerged === 0 && wasMerged(source));
  const outcome = lastOutcome(read, agent);
  const below = read.agents
    .children(agent.id)
    .filter(isHeld)
    .flatMap((child) => outcomesOf(read, child));
  const hasChanged = ([, { facts }]: [Agent, Outcome]) => facts.files.length > 0;
  return [...(outcome ? [[agent, outcome] as [Agent, Outcome]] : []), ...below.filter(hasChanged)];
}

/** The branch that the user is on, if the remote has it. Otherwise the forge chooses. */
async function baseOf(shell: Shell, remote: string, current: string | undefined): Promise<string | undefined> {
  const isThere = current && (await askGit(shell, "rev-parse", "--verify", `refs/remotes/${remote}/${current}`));
  return isThere ? current : undefined;
}

async function prepare(context: PullRequestContext, asked: z.infer<typeof input>) {
  const { read, caller } = context;
  const { deps } = context.workspaceManager;
  const agent = asked.target ? resolveAddress(read, caller, asked.target) : rootToContinue(read, caller.folder);
  const { repository, work } = await branchWorkOf(deps, agent);
  if (work.changes.length === 0) {
    const advice = "Name an agent whose work is not merged; `coppice list` shows them.";
    throw new Refusal("no_changes", `${label(agent)} has changed nothing, so there is nothing to request. ${advice}`);
  }
  const shell = shellIn(context, agent.workspace.checkout);
  const current = await askGit(shell, "branch", "--show-current");
  const forge = await findForge(shell, current, asked.remote);
  const base = asked.base ?? (await baseOf(shell, forge.remote, current));
  const request = { ...work, name: asked.branch ?? branchNameOf(agent), message: asked.title ?? oneLine(agent.title) };
  // The push would otherwise land the work, with no request.
  if ([base, current].includes(request.name))
    throw new Refusal("branch_exists", `The branch ${request.name} already exists. Choose another name.`);
  const branched = await previewBranch(deps.storage, repository, request);
  const unpushed =
    work.start && (await askGit(shell, "rev-list", "--count", work.start, "--not", `--remotes=${forge.remote}`));
  const suspect = await warningsOf(deps, work);
  const warnings = [
    isBusy(agent.state) && "It is still working.",
    Number(unpushed) > 0 && `It also holds ${plural(Number(unpushed), "commit")} that ${forge.remote} does not have.`,
    ...caveatsOfBranch(branched),
    ...suspect,
  ].flatMap((warning) => warning || []);
  const plan = {
    id: agent.id,
    contentId: branched.contentId,
    ...forge,
    branch: request.name,
    base,
    title: request.message,
    body: asked.body ?? describeWork(outcomesOf(read, agent), suspect),
    draft: asked.draft ?? false,
    files: branched.files,
    warnings,
  };
  return { plan, shell, repository, request };
}

export const planPullRequest = operation({
  summary: "Say what `openPullRequest` would do: the branch, where it goes, the title and the description.",
  input,
  needs: NEEDS,
  run: async (context, asked) => (await prepare(context, asked)).plan,
});

export const openPullRequest = operation({
  summary: "Make a branch of an agent's work, push it, and open a request with `gh` or `glab`.",
  input: input.extend({
    shown: field.word.optional().describe("The `contentId` of the plan. It is refused if the work is now another"),
  }),
  needs: NEEDS,
  async run(context, { shown, ...asked }) {
    const { plan, shell, repository, request } = await prepare(context, asked);
    await makeBranch(context.workspaceManager.deps.storage, repository, { ...request, shown: shown ?? plan.contentId });
    await push(shell, plan, plan.branch);
    return { id: plan.id, branch: plan.branch, program: plan.program, url: await openRequest(shell, plan, plan) };
  },
});
