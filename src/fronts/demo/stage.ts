// A scratch home, repository and model, which share nothing with the user's own.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Env } from "../../base/env.ts";
import { Refusal } from "../../base/refusal.ts";
import { type ScriptedModel, serveScripted } from "../../scripted/server.ts";
import { PROJECT } from "./project.ts";
import { demoScript, scoreOf, testCommand } from "./script.ts";

export { TASK } from "./script.ts";

const FIRST_COMMIT = "git init -q && git add -A && git -c user.name=Demo -c user.email=demo@localhost commit -qm Start";

/** The folder of the real program, since a version manager's stand-in for it would need the user's home. */
function nodeFolder(): string {
  for (const program of ["git", "node"]) {
    if (!Bun.which(program))
      throw new Refusal("no_program", `The demo needs ${program}. Install it, and put it on PATH.`);
  }
  return dirname(Bun.spawnSync(["node", "-p", "process.execPath"]).stdout.toString().trim());
}

export class Stage {
  private readonly path = `${nodeFolder()}:${process.env.PATH}`;
  private readonly top = realpathSync(mkdtempSync(join(tmpdir(), "coppice-demo-")));
  readonly folder = join(this.top, "till");
  readonly env: Env = {
    PATH: this.path,
    HOME: join(this.top, "home"),
    TMPDIR: join(this.top, "tmp"),
    COPPICE_HOME: join(this.top, "data"),
    GIT_CONFIG_NOSYSTEM: "1",
  };
  /** What each merge answered, and to whom. */
  readonly merges: { by: string; answer: string }[] = [];
  /** The claims that the facts did not bear out. */
  readonly doubts: { claim: string; facts: string }[] = [];
  private readonly model: ScriptedModel;

  /** Each reply of the model takes `paceMs`. */
  constructor(paceMs: number) {
    this.model = serveScripted(
      demoScript(paceMs, {
        doubted: (claim, facts) => this.doubts.push({ claim, facts }),
        merged: (by, answer) => this.merges.push({ by, answer }),
      }),
    );
    const models = { demo: { context: 200_000, price: { input: 0, output: 0 } } };
    const scripted = { api: "openai-chat", baseUrl: `${this.model.url}/v1`, apiKey: "none", models };
    for (const name of ["home", "tmp", "data"]) mkdirSync(join(this.top, name), { mode: 0o700 });
    writeFileSync(
      join(this.top, "data/config.json"),
      JSON.stringify({ model: "scripted/demo", providers: { scripted } }),
    );
    for (const [path, text] of Object.entries(PROJECT)) {
      mkdirSync(dirname(join(this.folder, path)), { recursive: true });
      writeFileSync(join(this.folder, path), text);
    }
    const { success, stderr } = this.shell(FIRST_COMMIT);
    if (!success) throw new Refusal("git_failed", `Git cannot make a repository in ${this.folder}: ${stderr}`);
  }

  /** Runs the repository's tests, outside Coppice. */
  test(): ReturnType<typeof scoreOf> {
    return scoreOf(this.shell(testCommand()).stdout.toString());
  }

  /** The daemon must have left. */
  close({ keep = false }): void {
    this.model.stop();
    if (!keep) rmSync(this.top, { recursive: true, force: true });
  }

  private shell(command: string) {
    return Bun.spawnSync(["sh", "-c", command], { cwd: this.folder, env: this.env });
  }
}
