// A network namespace that outlasts single commands. Sockets in a folder that no sandbox shows are the only way through it.
import { mkdirSync, mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { Refusal } from "../../../base/refusal.ts";
import { bunRunning, packageRoot } from "../../../base/root.ts";
import { oneLine } from "../../../base/text.ts";
import type { CommandRequest } from "../../commands.ts";
import { SYSTEM_PATH, systemProgram } from "../overlay.ts";
import { socketsFolder } from "../processes/leftovers.ts";
import { type Owned, spawnOwned } from "../processes/owned.ts";
import type { Route } from "./bridge.ts";

/** With `--dev`, bubblewrap would nest a second user namespace, from which the network's could not be joined. */
const NAMESPACES = ["--unshare-user", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"];

export class PrivateLoopback {
  private constructor(
    /** Of the bridge, which holds the namespace. */
    readonly pid: number,
    private readonly bridge: Owned,
    private readonly replies: AsyncIterator<string>,
    private readonly folder: string,
  ) {}

  static async open({ home, directory }: Pick<CommandRequest, "home" | "directory">): Promise<PrivateLoopback> {
    mkdirSync(socketsFolder(home), { recursive: true, mode: 0o700 });
    const folder = mkdtempSync(`${socketsFolder(home)}/`);
    const program = bunRunning(packageRoot("src/host/local/ports/bridge.ts"));
    // Started from the agent's folder, so that it lies inside the namespaces of that folder's overlay.
    const options = { cwd: directory, env: { PATH: SYSTEM_PATH }, home };
    const bridge = spawnOwned([systemProgram("bwrap"), ...NAMESPACES, "--chdir", folder, ...program], options);
    const replies = createInterface({ input: Readable.from(bridge.process.stdout) })[Symbol.asyncIterator]();
    const first = await replies.next();
    if (!first.done) return new PrivateLoopback(Number(first.value), bridge, replies, folder);
    await rm(folder, { recursive: true, force: true });
    const complaint = oneLine(await bridge.process.stderr.text(), 300);
    throw new Refusal("cannot_start", `Cannot make a loopback for the command: ${complaint}. See \`coppice doctor\`.`);
  }

  get isAlive(): boolean {
    return this.bridge.process.exitCode === null && this.bridge.process.signalCode === null;
  }

  /** What to put before a program that should run in it. */
  launcher(): string[] {
    if (!this.isAlive) {
      const message =
        "The process that held your localhost was killed. Stop your background commands, then start them again.";
      throw new Refusal("cannot_start", message);
    }
    return [systemProgram("nsenter"), "--target", String(this.pid), "--user", "--net", "--preserve-credentials"];
  }

  /** The daemon's name for a socket that the bridge knows as `name`. It is short, however long the home's path is. */
  socketPath(name: string): string {
    return `/proc/${this.pid}/cwd/${name}`;
  }

  /** Replaces the relays inside it. */
  async route(routes: Route[]): Promise<void> {
    if (!this.isAlive) return;
    const { stdin } = this.bridge.process;
    await Promise.all([stdin.write(`${JSON.stringify(routes)}\n`), stdin.flush(), this.replies.next()]);
  }

  async close(): Promise<void> {
    await this.bridge.end();
    await rm(this.folder, { recursive: true, force: true });
  }
}
