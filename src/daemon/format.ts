// What the store holds, and how one that an earlier release wrote is brought up to date.

import type { Database } from "bun:sqlite";
import { DUE_REVIEWS_SCHEMA } from "../core/store/due-reviews.ts";
import type { StoreFormat } from "../core/store/open.ts";
import { CORE_SCHEMA } from "../core/store/tables.ts";
import { ACP_SCHEMA } from "../engines/acp/tables.ts";
import { GUESTS_SCHEMA } from "../engines/guest/tables.ts";
import { WORKFLOWS_SCHEMA } from "../engines/workflow/tables.ts";
import { SEARCH_SCHEMA } from "../search/table.ts";
import { setFormat1RowsAside } from "../workspaces/format-1/rows.ts";
import { WORKSPACES_SCHEMA } from "../workspaces/tables.ts";
import { saltFingerprints } from "./format-fingerprints.ts";
import { HUB_SCHEMA } from "./http/table.ts";

function toFormat2(db: Database): void {
  db.run("ALTER TABLE agents RENAME COLUMN untidy TO needsCleanup");
  setFormat1RowsAside(db);
  db.run(`
    ALTER TABLE agents ADD pricedUsd REAL NOT NULL DEFAULT 0;
    ALTER TABLE agents ADD spentUnpriced INT NOT NULL DEFAULT 0;
    UPDATE agents SET spentUnpriced = total ->> 'usd' IS NULL, pricedUsd = coalesce(total ->> 'usd', (
      WITH RECURSIVE below(id, usd) AS (
        SELECT agents.id, agents.usage ->> 'usd'
        UNION ALL SELECT child.id, child.usage ->> 'usd' FROM agents child JOIN below ON child.parentId = below.id
      ) SELECT total(usd) FROM below
    ));`);
  // Words are now split otherwise. The index fills again from the transcripts.
  db.run("INSERT INTO words (words) VALUES ('delete-all')");
  // A merge asked under a name of its own. Its call is repeated, and asks again under the call's id.
  db.run("DELETE FROM requests WHERE callId LIKE 'merge %' AND ask ->> 'tool' = 'agent_merge'");
  db.run("ALTER TABLE agents ADD stops INT NOT NULL DEFAULT 0");
  db.run("ALTER TABLE jobs ADD urls TEXT NOT NULL DEFAULT '[]'; ALTER TABLE jobs ADD isLost INT NOT NULL DEFAULT 0");
  db.run("ALTER TABLE calls ADD held TEXT");
  db.run(DUE_REVIEWS_SCHEMA);
  db.run("ALTER TABLE trees ADD wantedAnswer TEXT");
  saltFingerprints(db);
}

/** A change to a schema, or to a stored JSON shape, also needs a migration. */
export const FORMAT: StoreFormat = {
  schema: [CORE_SCHEMA, SEARCH_SCHEMA, HUB_SCHEMA, WORKSPACES_SCHEMA, WORKFLOWS_SCHEMA, GUESTS_SCHEMA, ACP_SCHEMA].join(
    "\n",
  ),
  migrations: [toFormat2],
};
