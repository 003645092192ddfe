// The network between Coppice and a real machine: a TCP relay on loopback that can be slow, stall or be cut.
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { Team } from "../workspaces/team.ts";
import { Namespace, Sshd } from "./machines.ts";

export class Wire {
  /** Added to each round trip. */
  delayMs = 0;
  bytes = 0;
  private sockets = new Set();
  private isCut = false;
  private stall = undefined;

  constructor(port) {
    this.server = createServer({ noDelay: true }, (near) => {
      if (this.isCut) return near.destroy();
      const far = connect({ host: "127.0.0.1", port, noDelay: true });
      this.carry(near, far);
      this.carry(far, near);
    });
  }

  static async to(port) {
    const wire = new Wire(port);
    await new Promise((resolve) => wire.server.listen(0, "127.0.0.1", resolve));
    wire.port = wire.server.address().port;
    return wire;
  }

  private carry(from, to) {
    let last = Promise.resolve();
    const inOrder = (act) => {
      const due = this.delayMs > 0 && Bun.sleep(this.delayMs / 2);
      last = Promise.all([last, due, this.stall?.promise]).then(act);
    };
    this.sockets.add(from);
    from.on("error", () => from.destroy());
    from.on("close", () => inOrder(() => this.sockets.delete(from) && to.end()));
    from.on("data", (chunk) => {
      this.bytes += chunk.length;
      inOrder(() => to.write(chunk));
    });
  }

  /** Nothing arrives, and nobody is told. */
  freeze() {
    this.stall = Promise.withResolvers();
  }

  /** Ends every connection, and refuses new ones. */
  cut() {
    this.isCut = true;
    for (const socket of this.sockets) socket.destroy();
  }

  mend() {
    this.stall?.resolve();
    this.stall = undefined;
    this.isCut = false;
  }

  [Symbol.dispose]() {
    this.cut();
    this.server.close();
  }
}

/** A team whose host `far` is a real cluster or sshd, as `kind` says, behind a `wire`. Commands may use the network. */
export async function wiredTeam(kind, { settings, ...options } = {}) {
  await using held = new AsyncDisposableStack();
  const machine = held.use(kind === "kubernetes" ? new Namespace() : await Sshd.start());
  const wire = held.use(await Wire.to(machine.port ?? 443));
  const permission = { network: "allow", ...settings?.permission };
  const team = held.use(
    new Team({ ...options, settings: { ...settings, hosts: { far: machine.host() }, permission } }),
  );
  Object.assign(team.env, machine.env);
  const rewrite = (from, to, old, now) => writeFileSync(to, readFileSync(from, "utf8").replace(old, now));
  if (kind === "kubernetes") {
    team.env.KUBECONFIG = join(team.top, "kubeconfig");
    rewrite(machine.env.KUBECONFIG, team.env.KUBECONFIG, ":443", `:${wire.port}`);
  } else {
    const config = join(machine.top, "ssh_config");
    rewrite(config, config, /Port \d+/, `Port ${wire.port}`);
  }
  return Object.assign(held.move(), { team, wire, machine });
}
