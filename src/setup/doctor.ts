import { statfsSync } from "node:fs";
import { z } from "zod";
import { messageOf } from "../base/refusal.ts";
import { plural } from "../base/text.ts";
import { findHost, LOCAL_HOST } from "../config/hosts.ts";
import { loadSettings, settingsIfValid } from "../config/settings.ts";
import type { SetupItem } from "../config/setup-item.ts";
import { type Context, lookupOf, operation, type User } from "../core/operations/operation.ts";
import { checkGit } from "../host/local/git/version.ts";
import { programEnv } from "../models/program-env.ts";
import { McpServers } from "../tools/mcp/servers.ts";
import { INVENTORY } from "./inventory.ts";
import { currentModel } from "./operations.ts";

const FREE_BYTES_MIN = 500e6;

type Finding = { level: "ok" | "warning" | "error"; detail: string; items?: SetupItem[] };
type CheckContext = Context<User, "environments" | "home" | "host" | "clock" | "upkeep">;

const ok = (detail: string): Finding => ({ level: "ok", detail });
const warning = (detail: string): Finding => ({ level: "warning", detail });

const CHECKS: Record<string, (context: CheckContext) => Finding | Promise<Finding>> = {
  store({ home }) {
    const { bavail, bsize } = statfsSync(home);
    const detail = `${home}, ${((bavail * bsize) / 1e9).toFixed(1)} GB free`;
    return bavail * bsize < FREE_BYTES_MIN ? warning(`${detail}. Work pauses when the disk is full.`) : ok(detail);
  },
  disk: async ({ upkeep }) => ok(await upkeep.describeDisk()),
  async copies(context) {
    const lookup = lookupOf(context);
    return ok(await context.upkeep.describeCopying(lookup.folder, loadSettings(lookup).sandbox));
  },
  settings(context) {
    const { notices, hosts, childHost = LOCAL_HOST } = loadSettings(lookupOf(context));
    if (childHost.toLowerCase() !== LOCAL_HOST) findHost(hosts, childHost);
    return notices.length > 0 ? warning(notices.join("\n")) : ok("valid");
  },
  async model(context) {
    const { model, problem = "" } = await currentModel(context);
    return model ? ok(model) : { level: "error", detail: problem };
  },
  async git(context) {
    const { version = "", problem } = await checkGit(programEnv(lookupOf(context)));
    return problem ? { level: "error", detail: problem } : ok(version);
  },
  bash(context) {
    const bash = Bun.which("bash", { PATH: programEnv(lookupOf(context)).PATH });
    return bash ? ok(bash) : { level: "error", detail: "Not found. Install bash: every command runs in it." };
  },
  async sandbox(context) {
    if (!loadSettings(lookupOf(context)).sandbox)
      return warning("Off in the settings, so commands that may write ask first.");
    const { available, advice } = await context.host.sandboxStatus();
    return available ? ok("available") : warning(advice);
  },
  async mcp(context) {
    const lookup = lookupOf(context);
    // Its own processes, so that the check is of a start, and disturbs no agent.
    const mcp = new McpServers(context.home, context.clock);
    const servers = await mcp.list(loadSettings(lookup).mcpServers, programEnv(lookup)).finally(() => mcp.close());
    const up = servers.flatMap(({ name, isUp, specs }) => (isUp ? `${name}: ${plural(specs.length, "tool")}` : []));
    const problems = servers.flatMap((server) => server.problems);
    return problems.length > 0 ? warning([...problems, ...up].join("\n")) : ok(up.join(", ") || "no servers");
  },
  ...Object.fromEntries(
    Object.entries(INVENTORY).map(([name, list]) => [
      name,
      (context: CheckContext) => summarize(list(lookupOf(context))),
    ]),
  ),
};

/** One for each host. Broken settings are named by the check of the settings. */
function hostChecks(context: CheckContext): typeof CHECKS {
  const names = Object.keys(settingsIfValid(lookupOf(context))?.hosts ?? {});
  return Object.fromEntries(names.map((name) => [`host ${name}`, () => checkHost(context, name)]));
}

async function checkHost(context: CheckContext, name: string): Promise<Finding> {
  const [{ connectorFor }, { tryHost }] = await Promise.all([
    import("../host/remote/connectors.ts"),
    import("../host/remote/trial.ts"),
  ]);
  const lookup = lookupOf(context);
  const host = findHost(loadSettings(lookup).hosts, name);
  const connector = connectorFor(host, { home: context.home, env: programEnv(lookup) });
  const { isSandbox, hasNetwork, sandbox, roundTripMs } = await tryHost(connector, context.signal);
  const answers = `answers in ${Math.ceil(roundTripMs)} ms`;
  if (!isSandbox)
    return sandbox.available ? ok(`${answers}, with a sandbox`) : warning(`${answers}. ${sandbox.advice}`);
  if (!hasNetwork) return ok(`${answers}, and its pods are cut off from the network`);
  const cause = "No deny-all NetworkPolicy was seen to hold, so every command there is judged as using the network.";
  return warning(`${answers}. ${cause}`);
}

function summarize(items: SetupItem[]): Finding {
  const counts = Object.entries({ used: "used", untrusted: "awaiting trust", unused: "not used" }).flatMap(
    ([status, words]) => {
      const count = items.filter((item) => item.status === status).length;
      return count > 0 ? `${count} ${words}` : [];
    },
  );
  const detail = counts.join(", ") || "nothing to report";
  return { ...(items.some(({ why }) => why) ? warning(detail) : ok(detail)), items };
}

export const doctor = operation({
  summary:
    "Check what Coppice needs, and list all that the user has set up: used, awaiting trust, or not used and why.",
  input: z.strictObject({}),
  query: true,
  needs: ["environments", "home", "host", "clock", "upkeep"],
  run: (context) =>
    Promise.all(
      Object.entries({ ...CHECKS, ...hostChecks(context) }).map(
        async ([name, check]): Promise<Finding & { name: string }> => {
          try {
            return { name, ...(await check(context)) };
          } catch (error) {
            return { name, level: "error", detail: messageOf(error) };
          }
        },
      ),
    ),
});
