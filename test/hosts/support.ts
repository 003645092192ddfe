import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Multiplexer } from "../../src/host/remote/channels.ts";
import { connectorFor } from "../../src/host/remote/connectors.ts";

export const NEVER = new AbortController().signal;

/** A user's machine, as connectors see it. */
export class Laptop {
  home = realpathSync(mkdtempSync(join(tmpdir(), "coppice-laptop-")));
  /** All that it was told while it waited. */
  reasons = [];
  private connections = [];

  connector(host, env) {
    return connectorFor({ name: "farm", ...host }, { home: this.home, env: { HOME: this.home, ...env } });
  }

  /** Connects, and has the host program answer once. */
  async connect(connector, key, signal = NEVER) {
    const connection = await connector.connect(key, (reason) => this.reasons.push(reason), signal);
    this.connections.push(connection);
    const channels = new Multiplexer(connection.output, connection.input);
    void connection.closed.then((reason) => channels.end(reason));
    const { message } = await channels.open({ kind: "status" }).receive();
    return { ...connection, status: message };
  }

  /** Ends its connections, and keeps its home. */
  async hangUp() {
    const open = this.connections.splice(0);
    for (const connection of open) connection.close();
    await Promise.all(open.map(({ closed }) => closed));
    this.reasons = [];
  }

  async [Symbol.asyncDispose]() {
    await this.hangUp();
    rmSync(this.home, { recursive: true, force: true });
  }
}

/** The refusal, as data. */
export const refusalOf = (promise) =>
  promise.then(
    () => "It was not refused.",
    ({ code, message }) => ({ code, message }),
  );
