import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../src/base/env.ts";
import { homeOf } from "../src/base/home.ts";
import type { EntryView } from "../src/client/api.ts";
import { Client } from "../src/client/client.ts";
import { userLayer } from "../src/config/layers.ts";
import { type Attempt, splitModel, type Tally } from "./harness.ts";
import { writeFiles } from "./task.ts";

/** Of the user's set-up it takes only providers and keys, so that figures from different people compare. */
function setUpHome(home: string, { model, server, project }: Attempt): void {
  const own = homeOf(process.env as Env);
  const [provider, id] = splitModel(model);
  const providers = server
    ? // The task's own time limit is the only one.
      {
        [provider]: {
          baseUrl: server.baseUrl,
          silenceSeconds: 3600,
          models: { [id]: { context: server.contextTokens, output: server.outputTokens } },
        },
      }
    : userLayer({ home: own, folder: project, env: {} }).providers;
  writeFiles(home, { "config.json": JSON.stringify({ model, providers, permission: { webfetch: "deny" } }) });
  if (!server && existsSync(join(own, "auth.json"))) symlinkSync(join(own, "auth.json"), join(home, "auth.json"));
}

async function transcriptOf(client: Client, target: string): Promise<EntryView[]> {
  const entries: EntryView[] = [];
  while (true) {
    const page = await client.call("transcript", { target, after: entries.at(-1)?.seq ?? 0 });
    if (page.length === 0) return entries;
    entries.push(...page);
  }
}

export async function coppice(attempt: Attempt): Promise<Tally> {
  const { prompt, project, folder, env, signal } = attempt;
  const home = join(folder, "coppice");
  setUpHome(home, attempt);
  using client = new Client({ folder: project, env: { ...env, COPPICE_HOME: home } });
  try {
    const target = (await client.call("start", { prompt, unattended: true })).agent.id;
    const { agent, outcome } = await client.call("wait", { target }, signal).catch(async (error) => {
      if (!signal.aborted) throw error;
      await client.call("stop", { target });
      return client.call("wait", { target });
    });
    const agents = await client.call("list", {});
    const transcript = (await Promise.all(agents.map(({ id }) => transcriptOf(client, id)))).flat();
    const results = transcript.flatMap(({ body }) => (body.kind === "result" ? body : []));
    return {
      steps: transcript.filter(({ body }) => body.kind === "reply").length,
      calls: results.length,
      refused: results.filter(({ isError, exitCode }) => isError && exitCode === undefined).length,
      children: agents.length - 1,
      usage: agent.total,
      failure: outcome?.status === "failed" ? outcome.cause : undefined,
      transcript,
    };
  } finally {
    await client.call("shutdown", {});
  }
}
