import { statfsSync } from "node:fs";
import { z } from "zod";
import { messageOf } from "../base/refusal.ts";
import { plural } from "../base/text.ts";
import { loadSettings } from "../config/settings.ts";
import { loadTypes } from "../config/types.ts";
import { type Context, lookupOf, operation, type User } from "../core/operations/operation.ts";
import { programEnv } from "../models/program-env.ts";
import { McpServers } from "../tools/mcp/servers.ts";
import { currentModel } from "./operations.ts";

const FREE_BYTES_MIN = 500e6;

type Finding = { level: "ok" | "warning" | "error"; detail: string };

const ok = (detail: string): Finding => ({ level: "ok", detail });
const warning = (detail: string): Finding => ({ level: "warning", detail });

const CHECKS: Record<
  string,
  (context: Context<User, "environments" | "home" | "host" | "clock">) => Finding | Promise<Finding>
> = {
  store({ home }) {
    const { bavail, bsize } = statfsSync(home);
    const detail = `${home}, ${((bavail * bsize) / 1e9).toFixed(1)} GB free`;
    return bavail * bsize < FREE_BYTES_MIN ? warning(`${detail}. Work pauses when the disk is full.`) : ok(detail);
  },
  settings(context) {
    const { notices } = loadSettings(lookupOf(context));
    return notices.length > 0 ? warning(notices.join("\n")) : ok("valid");
  },
  async model(context) {
    const { model, problem = "" } = await currentModel(context);
    return model ? ok(model) : { level: "error", detail: problem };
  },
  async git(context) {
    const env = programEnv(lookupOf(context));
    const git = Bun.which("git", { PATH: env.PATH });
    if (!git) return { level: "error", detail: "Not found. Install git: worktrees, merge and undo need it." };
    const version = (await Bun.spawn([git, "--version"], { env }).stdout.text()).trim();
    const isRecent = Bun.semver.satisfies(/\d+\.\d+\.\d+/.exec(version)?.[0] ?? "0.0.0", ">=2.38");
    return isRecent ? ok(version) : { level: "error", detail: `${version}. Merging needs 2.38 or later: upgrade git.` };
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
  types(context) {
    const types = loadTypes(lookupOf(context));
    const troubled = types.filter((type) => type.problems.length > 0).length;
    const count = plural(types.length, "type");
    return troubled > 0 ? warning(`${count}, ${troubled} with problems. See \`coppice types\`.`) : ok(count);
  },
};

export const doctor = operation({
  summary: "Check what Coppice needs, and say how to mend what is wrong.",
  input: z.strictObject({}),
  query: true,
  needs: ["environments", "home", "host", "clock"],
  run: (context) =>
    Promise.all(
      Object.entries(CHECKS).map(async ([name, check]): Promise<Finding & { name: string }> => {
        try {
          return { name, ...(await check(context)) };
        } catch (error) {
          return { name, level: "error", detail: messageOf(error) };
        }
      }),
    ),
});
