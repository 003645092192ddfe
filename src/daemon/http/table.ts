import { type Sql, Table } from "../../core/store/table.ts";
import { featureTable } from "../../core/store/tables.ts";

/** What lets a link to the hub outlive the daemon that gave it out. */
export interface Hub {
  port: number;
  token: string;
  /** Of the client that last asked for it. */
  folder: string;
  /** The blob that holds that client's environment. */
  env: string;
  /** The OpenCode servers that it shows: for each URL, the blob that holds the variables to sign in with. */
  opencode: Record<string, string>;
}

export const HUB_SCHEMA = `
  CREATE TABLE hub (
    port INT NOT NULL, token TEXT NOT NULL, folder TEXT NOT NULL, env TEXT NOT NULL, opencode TEXT NOT NULL
  ) STRICT;`;

/** It has one row once the hub has been asked for. */
export class HubTable extends Table<Hub> {
  constructor(sql: Sql) {
    super(sql, { name: "hub", json: ["opencode"] });
  }

  find(): Hub | undefined {
    return this.first("");
  }

  get(): Hub {
    const hub = this.find();
    if (!hub) throw new Error("The store has no hub.");
    return hub;
  }

  put(hub: Hub): void {
    this.delete("");
    this.insert(hub);
  }
}

export const hubIn = featureTable((sql) => new HubTable(sql));
