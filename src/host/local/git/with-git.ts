// Makes the git of a sandboxed command work, or fail whole, and leaves the repository fit for the user's own.
import { chmodSync, copyFileSync, existsSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import { isInside } from "../../../base/files.ts";
import { packageRoot } from "../../../base/root.ts";
import { shellQuoted } from "../../../base/text.ts";
import type { CommandRequest, CommandResult, SandboxPolicy } from "../../commands.ts";
import { SYSTEM_PATH } from "../overlay.ts";
import { gitFoldersOf } from "../sandbox/git-zones.ts";
import { type Zone, zonesOf } from "../sandbox/zones.ts";
import { keepBranchSettings } from "./branch-settings.ts";
import { linkObjects } from "./object-links.ts";

type Run = (request: CommandRequest) => Promise<CommandResult>;

/** Runs the command with `wrapper.bash` as its git, if it has need of that. */
export async function withGit(request: CommandRequest, run: Run): Promise<CommandResult> {
  const { sandbox: policy, temp, env } = request;
  const folders = policy?.callsGit && gitFoldersOf(policy.root);
  if (!policy || !folders) return run(request);
  const isOpen = policy.git !== "query" && policy.callsGit === "to change";
  if (!isOpen && !(policy.git === "query" && existsSync(`${folders.common}/lfs`))) return run(request);

  // Beside the temporary folder, where no other command can plant a link.
  mkdirSync(dirname(temp), { recursive: true, mode: 0o700 });
  const scratch = mkdtempSync(`${temp}-git-`);
  await using janitor = startJanitor([policy.root, folders.own, folders.common, scratch]);
  if (policy.git === "shared" && !policy.runsOnlyGit) await linkObjects(folders.common, janitor.pid, policy.network);
  copyFileSync(script("wrapper"), `${scratch}/git`);
  chmodSync(`${scratch}/git`, 0o700);
  writeFileSync(`${scratch}/facts`, factsFor(policy, folders.common, isOpen));
  const result = await run({
    ...request,
    env: { ...env, PATH: `${scratch}:${env.PATH ?? SYSTEM_PATH}` },
    sandbox: { ...policy, writable: [...policy.writable, scratch] },
  });
  if (!isOpen) return result;
  const configs = {
    before: `${scratch}/config.before`,
    after: `${scratch}/common/config`,
    real: `${folders.common}/config`,
  };
  const note = await keepBranchSettings(configs, env);
  return note ? { ...result, output: `${result.output.trimEnd()}\n${note}` } : result;
}

function script(name: string): string {
  return packageRoot(`src/host/local/git/${name}.bash`);
}

/** The wrapper's variables, as bash. */
function factsFor(policy: SandboxPolicy, common: string, isOpen: boolean): string {
  const { root } = policy;
  const list = (zones: Zone[]) => zones.map(({ path }) => shellQuoted(relative(root, path))).join(" ");
  const closed = zonesOf(policy).filter(
    ({ path, mode }) => mode !== "write" && path !== root && isInside(path, root) && !isInside(path, `${root}/.git`),
  );
  const hidden = closed.filter(({ mode }) => mode === "hidden");
  const flags = `is_open=${isOpen ? 1 : ""} is_private=${policy.git === "private" ? 1 : ""}`;
  return `common=${shellQuoted(common)} ${flags}\nprotected=(${list(closed)})\nhidden=(${list(hidden)})\n`;
}

/** It is not an owned process, since it must outlive the daemon. */
function startJanitor(args: string[]): AsyncDisposable & { pid: number } {
  const janitor = Bun.spawn(["bash", script("janitor"), ...args], {
    cwd: "/",
    env: { PATH: `${SYSTEM_PATH}:/usr/sbin` },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  return {
    pid: janitor.pid,
    async [Symbol.asyncDispose]() {
      if (janitor.exitCode === null && janitor.signalCode === null) await janitor.stdin.write("\n");
      await Promise.all([janitor.stdin.end(), janitor.exited]);
    },
  };
}
