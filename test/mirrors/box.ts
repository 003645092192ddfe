// A team with one host, `box`. Its `ssh` is a script that starts a shell on this machine, with a home of its own and
// none of the caller's variables. All from there on is the real thing.
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { isAlive, until } from "../support/scene.ts";
import { child, Team } from "../workspaces/team.ts";

export const remote = (name, steps, input) => child(name, steps, { host: "box", ...input });

/** Puts that `ssh` on the scene's `PATH`. */
export function addBox(scene, farHome) {
  const path = `${farHome}/bin:${dirname(process.execPath)}:${process.env.PATH}`;
  const script = `#!/usr/bin/env bash
    [ -e "${scene.top}/down" ] && echo "connect to host box: Network is unreachable" >&2 && exit 255
    echo $$ >> "${scene.top}/logins"
    exec env -i HOME="${farHome}" PATH="${path}" ON_BOX=yes bash < <(exec tee -a "${scene.top}/sent" 2>/dev/null)`;
  // With the same Bun there, none has to be sent.
  mkdirSync(join(farHome, "bin"), { recursive: true });
  symlinkSync(process.execPath, join(farHome, "bin/bun"));
  scene.write(join(scene.top, "bin/ssh"), script);
  chmodSync(join(scene.top, "bin/ssh"), 0o755);
  scene.env.PATH = `${scene.top}/bin:${scene.env.PATH}`;
}

export class BoxTeam extends Team {
  farHome = join(this.top, "far");

  constructor({ host, settings, ...options } = {}) {
    super({ ...options, settings: { hosts: { box: { ssh: "me@box", ...host } }, ...settings } });
    addBox(this, this.farHome);
  }

  /** The process of each login so far. It has become the host program. */
  logins() {
    const log = join(this.top, "logins");
    return existsSync(log) ? this.read(log).trim().split("\n").map(Number) : [];
  }

  /** All that the daemon has sent. */
  sent() {
    return readFileSync(join(this.top, "sent"), "latin1");
  }

  async cut() {
    const pid = this.logins().at(-1);
    process.kill(pid, "SIGKILL");
    await until(() => !isAlive(pid));
  }

  setDown(isDown) {
    if (isDown) this.write(join(this.top, "down"), "");
    else rmSync(join(this.top, "down"));
  }

  /** The folder that the host program works in. */
  get farFolder() {
    const top = join(this.farHome, ".local/share/coppice-host");
    return join(
      top,
      readdirSync(top).find((name) => name !== "runtime"),
    );
  }

  /** As when a pod is replaced. */
  async wipe() {
    await this.cut();
    for (const name of readdirSync(this.farFolder)) rmSync(join(this.farFolder, name), { recursive: true });
  }

  mirrors() {
    return readdirSync(join(this.farFolder, "mirrors"));
  }
}
