// Real projects with their real tools, through the daemon, on each way of copying. Setting them up needs their registries.
import { beforeAll, describe, expect, test } from "bun:test";
import { cpSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { Storage } from "../../src/workspaces/copies/storage.ts";
import { has } from "../support/needs.ts";
import { ROOT } from "../support/scene.ts";
import { addBallast, fingerprint, scratchProjects, sh, WAYS, write } from "../workspaces/project.ts";
import { bash, child, Team, WAIT } from "../workspaces/team.ts";
import { PROJECTS } from "./projects.ts";

const TIMEOUT_MS = 600_000;
/** What the tools need of this machine's environment, to find their compilers and registries. */
const PASSED_ON = /^(SSL_CERT_(FILE|DIR)|JAVA_HOME|GOPROXY|(https?|no)_proxy)$/i;

// Clones need the project on a disk that can make them. The other ways then have COPPICE_HOME on another.
const project = scratchProjects(WAYS.includes("clone") ? "clone" : "plain");

function toolEnv({ HOME, PATH }) {
  const installed = [import.meta.dirname, ROOT].map((folder) => join(folder, "node_modules"));
  // In a checkout under /tmp, the sandbox shows only what is on the PATH, and the launchers lead out of `.bin`.
  const folders = installed.flatMap((folder) => [join(folder, ".bin"), folder]);
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_ON.test(name))),
    PATH: [...folders, PATH].join(":"),
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
    // Java does not read HOME.
    MAVEN_OPTS: `-Duser.home=${HOME} -XX:TieredStopAtLevel=1`,
    // Go's downloads are otherwise read-only, and could not be cleared away.
    GOFLAGS: "-modcacherw",
    NEXT_TELEMETRY_DISABLED: "1",
    YARN_ENABLE_TELEMETRY: "0",
  };
}

/** "unmounted" is the copy that a machine without the Linux sandbox gets. */
function teamFor(way, root) {
  const team = new Team({ settings: way === "unmounted" ? { sandbox: false, permission: { bash: "allow" } } : {} });
  Object.assign(team.env, root.env);
  if (way === "clone") {
    const home = mkdtempSync(join(dirname(root.top), "home-"));
    cpSync(team.home, home, { recursive: true });
    rmSync(team.home, { recursive: true });
    symlinkSync(home, team.home);
  }
  return team;
}

describe.if(has("bubblewrap")).each(Object.keys(PROJECTS))("%s", (name) => {
  const { files, setup, check, answer, cold, isLarge } = PROJECTS[name];
  const root = {};
  beforeAll(() => {
    Object.assign(root, project(files, { commit: false }));
    Object.assign(root.env, toolEnv(root.env));
    write({ top: root.env.HOME }, { ".gitconfig": "[user]\nname = A\nemail = a@example.com\n" });
    write(root, { ".ballast": null });
    sh(root, setup);
    sh(root, check);
  }, TIMEOUT_MS);

  const ways = ["unmounted", ...WAYS.filter((way) => way !== "plain" || !isLarge || !WAYS.includes("overlay"))];
  test.each(ways)(
    "passes in a child, fails once the child breaks it, and leaves the parent alone (%s)",
    async (way) => {
      if (way === "overlay" || way === "clone") addBallast(root.top);
      const before = fingerprint(root);
      await using team = teamFor(way, root);
      // A brief may well name the project's own path.
      const run = bash(way === "unmounted" ? check : `cd ${root.top} && ${check}`);
      const steps = [run, bash(`echo "$(sed s/42/666/ ${answer})" > ${answer}`), run];
      await team.lead([child("w", steps), WAIT], { folder: root.top });

      const [, { id }] = await team.client.call("list", { folder: root.top });
      const [passed, , failed] = (await team.entries(id)).filter(({ kind }) => kind === "result");
      expect(passed.exitCode, passed.text).toBe(0);
      if (cold) expect(passed.text).not.toContain(cold);
      expect(failed).toMatchObject({ isError: true, text: expect.stringContaining("666") });
      expect((await team.outcome(id)).facts.files).toEqual([answer]);
      expect(new Storage(team.home).records().map(([, { frozen }]) => Boolean(frozen))).toEqual([way === "overlay"]);
      expect(fingerprint(root)).toBe(before);
    },
    TIMEOUT_MS,
  );
});
