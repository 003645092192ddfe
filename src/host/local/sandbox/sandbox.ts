import { systemClock } from "../../../base/clock.ts";
import type { Env } from "../../../base/env.ts";
import { bunRunning, packageRoot } from "../../../base/root.ts";
import type { CommandRequest, SandboxPolicy, SandboxStatus } from "../../commands.ts";
import { Bubblewrap } from "./bubblewrap.ts";
import { cacheVariables, openCache } from "./caches.ts";
import { CommonDirPins, commitZones, gitFoldersOf } from "./git-zones.ts";
import { seatbeltOptions, seatbeltVariables } from "./seatbelt.ts";
import { proveSandbox, untilProven } from "./self-test.ts";
import { zonesOf } from "./zones.ts";

const IS_MAC = process.platform === "darwin";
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
  private readonly probed = untilProven(
    () => proveSandbox((program) => (request, policy) => this.confineWith(program, request, policy, [])),
    systemClock,
  );
  private readonly bubblewrap = new Bubblewrap();
  private readonly pins = new CommonDirPins();

  async status(): Promise<SandboxStatus> {
    const { program, advice } = await this.probed();
    const available = program !== undefined;
    return { available, advice, replacesTmp: available && !IS_MAC, canMount: available && !IS_MAC };
  }

  /** `launcher`, if not empty, enters a private network that the sandbox is to keep in place of a new one. */
  async confine(request: CommandRequest, policy: SandboxPolicy, launcher: string[]): Promise<Confined> {
    const { program } = await this.probed();
    if (!program) throw new Error("There is no sandbox to confine a command in.");
    return this.confineWith(program, request, policy, launcher);
  }

  private confineWith(program: string, request: CommandRequest, policy: SandboxPolicy, launcher: string[]): Confined {
    const { env, temp } = request;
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
      const argv = [program, ...seatbeltOptions(zones, request, policy)];
      return Object.assign(held.move(), { argv, env: { ...variables, ...seatbeltVariables(request, policy) } });
    }
    const { options, paths } = this.bubblewrap.plan(zones, request, policy);
    const argv = [...launcher, program, ...options];
    if (policy.network || launcher.length > 0) argv.push("--share-net");
    const closing = policy.network ? closingAbstractSockets({ ...env, ...variables }) : { argv: [], env: {} };
    argv.push(...closing.argv);
    return Object.assign(held.move(), { argv, env: { ...variables, ...closing.env }, mounted: paths });
  }
}

/** The last of bubblewrap's arguments, and the variables that they need beside the command's `env`. */
function closingAbstractSockets(env: Env): { argv: string[]; env: Env } {
  // Coppice's own files may lie where the sandbox hides them, or can write.
  const [bun, script] = ["/dev/.coppice/bun", "/dev/.coppice/landlock.ts"];
  // Our Bun would obey these, and load a project's code or wait for a debugger. The script gives them their names back.
  const forBun = Object.entries(env).filter(([name]) => name.startsWith("BUN_"));
  const argv = [
    ...forBun.flatMap(([name]) => ["--unsetenv", name]),
    ...["--ro-bind", process.execPath, bun],
    ...["--ro-bind", packageRoot("src/host/local/sandbox/landlock.ts"), script],
    ...bunRunning(script, bun),
  ];
  return { argv, env: Object.fromEntries(forBun.map(([name, value]) => [`COPPICE_HELD_${name}`, value])) };
}
