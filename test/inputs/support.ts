import { afterAll } from "bun:test";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fillTemplate } from "../../src/config/command-template.ts";
import { parseHooks } from "../../src/config/hook-entries.ts";
import { verdictOf } from "../../src/hooks/verdict.ts";
import { applyHunks } from "../../src/host/local/files/hunks.ts";
import { parsePatch } from "../../src/tools/patch/parse.ts";

/** Gives a test file a way to make a home and a project in it, with these files, by their paths from the home. */
export function scratchHomes() {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "coppice-inputs-")));
  afterAll(() => rmSync(top, { recursive: true }));
  return (files) => {
    const HOME = mkdtempSync(join(top, "home-"));
    for (const [name, text] of Object.entries({ "app/.git/HEAD": "", ...files })) {
      mkdirSync(dirname(join(HOME, name)), { recursive: true });
      writeFileSync(join(HOME, name), text);
    }
    return { folder: join(HOME, "app"), home: join(HOME, "data"), env: { HOME } };
  };
}

export const fill = (body, typed = "a b", command = {}) =>
  fillTemplate({ name: "x", source: "x.md", dialect: "claude", fields: {}, body, ...command }, typed, "/app");

export const hooksOf = (block) => parseHooks(block, { source: "settings.json", dialect: "claude" });

export const verdictOn = (stdout, exitCode = 0) =>
  verdictOf(
    { event: "PostToolUse", matcher: "", source: "settings.json", handler: { type: "command", command: "check" } },
    { exitCode, stdout, stderr: "" },
  );

export function patched(file, body) {
  const [{ hunks = [] }] = parsePatch(`*** Begin Patch\n*** Update File: a\n${body}*** End Patch`);
  return applyHunks(file, hunks, "a");
}
