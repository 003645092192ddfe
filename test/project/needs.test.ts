import { expect, test } from "bun:test";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

test.each([
  [{}, 0, "1 skip"],
  [{ CI: "true" }, 1, "need tmux"],
])("with %j, a test that lacks its program exits with %d", (env, code, words) => {
  const cwd = mkdtempSync(join(tmpdir(), "coppice-test-"));
  const needs = JSON.stringify(join(import.meta.dirname, "../support/needs.ts"));
  writeFileSync(join(cwd, "a.test.ts"), `import { has } from ${needs}; test.if(has("tmux"))("a", () => {});`);
  const { exitCode, stderr } = Bun.spawnSync([process.execPath, "test"], {
    cwd,
    env: { PATH: cwd, HOME: cwd, ...env },
  });
  rmSync(cwd, { recursive: true });
  expect([exitCode, String(stderr)]).toEqual([code, expect.stringContaining(words)]);
});
