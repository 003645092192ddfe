import { Database } from "bun:sqlite";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { addUsage, NO_USAGE } from "../src/base/message.ts";
import { hasCode } from "../src/base/refusal.ts";
import { oneLine } from "../src/base/text.ts";
import { type Attempt, splitModel, type Tally } from "./harness.ts";

const toolPart = z.object({ type: z.literal("tool"), tool: z.string(), state: z.object({ status: z.string() }) });
const stepPart = z.object({
  type: z.literal("step-finish"),
  cost: z.number(),
  tokens: z.object({
    input: z.number(),
    output: z.number(),
    reasoning: z.number(),
    cache: z.object({ read: z.number(), write: z.number() }),
  }),
});

function settingsOf({ model, server }: Attempt) {
  const [name, id] = splitModel(model);
  const provider = server && {
    [name]: {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: server.baseUrl, timeout: false },
      models: { [id]: { limit: { context: server.contextTokens, output: server.outputTokens } } },
    },
  };
  return { model, provider, permission: { webfetch: "deny", websearch: "deny", external_directory: "deny" } };
}

/** Runs OpenCode 1. Its printed events leave out subagents, so the figures come from its database. */
export async function opencode(binary: string, attempt: Attempt): Promise<Tally> {
  const { prompt, project, folder, signal } = attempt;
  const env = {
    ...attempt.env,
    PWD: project,
    XDG_DATA_HOME: folder,
    OPENCODE_CONFIG_CONTENT: JSON.stringify(settingsOf(attempt)),
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    npm_config_offline: "true",
  };
  const log = Bun.file(join(folder, "opencode.log"));
  // With a title it makes no model call for one.
  const argv = [binary, "run", "--title", "Task", prompt];
  const run = Bun.spawn(argv, {
    cwd: project,
    env,
    stdio: ["ignore", "ignore", log],
    detached: true,
    signal,
    killSignal: "SIGKILL",
  });
  const code = await run.exited;
  try {
    process.kill(-run.pid, "SIGKILL");
  } catch (error) {
    if (!hasCode(error, "ESRCH")) throw error;
  }
  const failure = code === 0 || signal.aborted ? undefined : oneLine(Bun.stripANSI(await log.text()).slice(-500), 500);
  const path = join(folder, "opencode/opencode.db");
  if (!existsSync(path)) throw new Error(`OpenCode left no database at ${path}. ${failure ?? ""}`);
  return { ...tallyOf(path), failure };
}

function tallyOf(path: string): Tally {
  using db = new Database(path);
  const rows = db.query<{ data: string }, []>("SELECT data FROM part ORDER BY id").all();
  const transcript = rows.map(({ data }): unknown => JSON.parse(data));
  const calls = transcript.flatMap((part) => toolPart.safeParse(part).data ?? []);
  const steps = transcript.flatMap((part) => stepPart.safeParse(part).data ?? []);
  const usages = steps.map(({ cost, tokens: { input, output, reasoning, cache } }) => ({
    input,
    output: output + reasoning,
    cacheRead: cache.read,
    cacheWrite: cache.write,
    usd: cost,
  }));
  return {
    steps: steps.length,
    calls: calls.length,
    // It turns a call that it cannot parse into one of the tool `invalid`.
    refused: calls.filter(({ tool, state }) => state.status === "error" || tool === "invalid").length,
    children: db.query("SELECT id FROM session WHERE parent_id IS NOT NULL").all().length,
    usage: usages.reduce(addUsage, NO_USAGE),
    transcript,
  };
}
