import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { LocalHost } from "../../src/host/local/host.ts";

/** A scratch checkout, and an agent in it that calls tools as the engine does. */
export function workbench(files = {}) {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "coppice-tools-")));
  const root = join(top, "project");
  const home = join(top, "home");
  const context = {
    agentId: "a1",
    host: new LocalHost(),
    scope: {
      ...{ directory: root, root, checkout: root, home, temp: join(top, "temp") },
      ...{ isolated: false, isRoot: true, sandbox: false, relatives: () => [] },
    },
    authority: { rules: [], bounds: [], granted: [] },
    env: { PATH: "/usr/bin:/bin", HOME: join(top, "user") },
    signal: new AbortController().signal,
  };
  const path = (name) => join(root, name);
  const put = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
  };
  const run = async (tool, input, changes = {}) => tool.run(tool.input.parse(input), { ...context, ...changes });
  for (const folder of [root, home]) mkdirSync(folder);
  for (const [name, content] of Object.entries(files)) put(name, content);
  return {
    ...{ root, home, context, path, put, run },
    get: (name) => readFileSync(path(name), "utf8"),
    text: async (...call) => (await run(...call)).text,
    sh(command) {
      const result = Bun.spawnSync(["sh", "-c", command], { cwd: root, env: context.env });
      if (!result.success) throw new Error(result.stderr.toString());
    },
    [Symbol.dispose]: () => rmSync(top, { recursive: true, force: true }),
  };
}

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64",
);

/** The error that `work` rejects with. */
export function refusal(work) {
  return work.then(
    (value) => Promise.reject(new Error(`Expected a refusal, got ${JSON.stringify(value)}`)),
    (error) => ({ code: error.code, message: error.message }),
  );
}
