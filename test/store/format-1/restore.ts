// Puts back the home and project that commit d1fb770 left when its daemon was killed with SIGKILL. store.sql is a dump
// of its database. files.json has the project, a worktree, git's refs and objects, and the ACP worker's own session.
import { Database } from "bun:sqlite";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../support/scene.ts";

function freePort() {
  using listener = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data: () => undefined } });
  return listener.port;
}

/** Into an empty `Stage`, as if the kill was `ageMs` ago. Gives the port that the hub had. */
export function restore(stage, ageMs = 0) {
  const killedAt = Date.now() - ageMs;
  const PORT = freePort();
  const values = { ...stage.env, TOP: stage.top, ROOT, BUN: process.execPath, PID: process.pid, PORT };
  const read = (name) =>
    readFileSync(join(import.meta.dirname, name), "utf8")
      .replace(/\{\{NOW-(\d+)\}\}/g, (_, ms) => killedAt - ms)
      .replace(/\{\{([A-Z]+)\}\}/g, (_, key) => values[key]);

  using db = new Database(join(stage.home, "coppice.db"));
  db.run("PRAGMA journal_mode = WAL");
  db.transaction(() => db.run(read("store.sql")))();

  const { files, objects } = JSON.parse(read("files.json"));
  stage.git("init", "-q", "--object-format=sha1");
  for (const { id, type, text } of objects) {
    const args = type === "tree" ? ["mktree", "--missing"] : ["hash-object", "-w", "--stdin", "-t", type];
    const { stdout } = Bun.spawnSync(["git", ...args], {
      cwd: stage.project,
      env: stage.env,
      stdin: Buffer.from(text),
    });
    if (String(stdout).trim() !== id) throw new Error(`git did not store the ${type} ${id}.`);
  }
  for (const [path, text] of Object.entries(files)) stage.write(join(stage.top, path), text);
  for (const folder of [".", ".coppice/worktrees/h4ydf2e"]) stage.git("-C", folder, "read-tree", "HEAD");
  return PORT;
}
