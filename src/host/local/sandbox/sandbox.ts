import type { Env } from "../../../base/env.ts";
import { lazy } from "../../../base/lazy.ts";
import { oneLine } from "../../../base/text.ts";
import type { CommandRequest, SandboxPolicy, SandboxStatus } from "../../commands.ts";
import { SYSTEM_PATH } from "../overlay.ts";
import { Bubblewrap, ISOLATION } from "./bubblewrap.ts";
import { cacheVariables, openCache } from "./caches.ts";
import { CommonDirPins, commitZones, gitFoldersOf } from "./git-zones.ts";
import { seatbeltOptions } from "./seatbelt.ts";
import { zonesOf } from "./zones.ts";

const IS_MAC = process.platform === "darwin";
const PROBE_TIMEOUT_MS = 5000;
/** Housekeeping would be cut off with the command, and may not touch packs. */
const NO_HOUSEKEEPING = "'gc.auto=0' 'maintenance.auto=false'";

/** How to start a program inside the sandbox. To be disposed of when the sandbox has ended. */
export interface Confined extends Disposable {
  /** What to put before the program. */
  argv: string[];
  env: Env;
  /** On Linux, where the program is process 1 of its own namespace: what the sandbox's mounts stand on. */
  mounted?: string[];
}

export class Sandbox {
  private readonly probed = lazy(probe);
  private readonly bubblewrap = new Bubblewrap();
  private readonly pins = new CommonDirPins();

  async status(): Promise<SandboxStatus> {
    const { program, advice } = await this.probed();
    const available = program !== undefined;
    return { available, advice, replacesTmp: available && !IS_MAC, canMount: available && !IS_MAC };
  }

  /** `launcher`, if not empty, enters a private network that the sandbox is to keep in place of a new one. */
  async confine(request: CommandRequest, policy: SandboxPolicy, launcher: string[]): Promise<Confined> {
    const { env, temp } = request;
    const { program } = await this.probed();
    if (!program) throw new Error("There is no sandbox to confine a command in.");
    const cache = openCache(policy.caches.ours) ?? temp;
    const zones = zonesOf(policy);
    if (cache !== temp) zones.push({ path: cache, mode: "write" });

    const git = gitFoldersOf(policy.root);
    using held = new DisposableStack();
    if (git) zones.push({ path: git.common, mode: "read" });
    if (git && policy.git !== "query") {
      held.defer(this.pins.pin(git.common));
      zones.push(...commitZones(git, policy, zones));
    }

    const variables = {
      ...cacheVariables(cache, env, policy),
      GIT_CONFIG_PARAMETERS: `${env.GIT_CONFIG_PARAMETERS ?? ""} ${NO_HOUSEKEEPING}`.trimStart(),
    };
    if (IS_MAC) {
      return Object.assign(held.move(), { argv: [program, ...seatbeltOptions(zones, policy.network)], env: variables });
    }
    const { options, paths } = this.bubblewrap.plan(zones, request, policy);
    const argv = [...launcher, program, ...options, ...(policy.network || launcher.length > 0 ? ["--share-net"] : [])];
    return Object.assign(held.move(), { argv, env: variables, mounted: paths });
  }
}

async function probe(): Promise<{ program?: string; advice: string }> {
  const program = Bun.which(IS_MAC ? "sandbox-exec" : "bwrap", { PATH: SYSTEM_PATH });
  const meanwhile = "Until then, commands that are not plainly read-only ask first.";
  if (!program) {
    return { advice: `Install bubblewrap, for example with \`sudo apt install bubblewrap\`. ${meanwhile}` };
  }
  const options = IS_MAC ? seatbeltOptions([], true) : [...ISOLATION, "--perms", "0555", "--tmpfs", "/tmp"];
  const trial = Bun.spawn([program, ...options, "true"], {
    env: { PATH: SYSTEM_PATH },
    timeout: PROBE_TIMEOUT_MS,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const [exitCode, complaint] = await Promise.all([trial.exited, trial.stderr.text()]);
  if (exitCode === 0) return { program, advice: `Commands run under ${program}.` };
  const remedy = IS_MAC
    ? "Start Coppice outside any other sandbox."
    : "It must be 0.5 or newer and may create user namespaces: on Ubuntu load its AppArmor profile, in a container permit them.";
  return { advice: `${program} does not work here (${oneLine(complaint, 200)}). ${remedy} ${meanwhile}` };
}
