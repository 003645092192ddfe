// Deleting a tree concerns every feature, so it is put together here.
import { z } from "zod";
import * as field from "../core/operations/fields.ts";
import { operation } from "../core/operations/operation.ts";
import { removeBackupsHolding } from "../core/store/open.ts";
import type { Tx } from "../core/store/tables.ts";
import { resolveAddress } from "../core/tree/addresses.ts";
import { searchIndexIn } from "../search/table.ts";

const WORKFLOW_COLUMNS = { owners: ["workflowId"], blobs: ["script"] };

export const deleteTree = operation({
  summary:
    "Delete a tree for good, with its transcripts, worktrees and snapshots. It is refused while the tree is at work or " +
    "has unmerged work. `isReclaimed` is false if other trees' work has put off freeing the disk until the daemon is idle.",
  input: z.strictObject({ target: field.address, force: field.flag.describe("Discard unmerged work") }),
  needs: ["workspaceManager", "upkeep"],
  async run({ read, caller, workspaceManager, upkeep }, { target, force = false }) {
    const [rules, { deleteWorkspaces }] = await Promise.all([
      import("../core/tree/delete.ts"),
      import("../workspaces/retention/delete.ts"),
    ]);
    const root = resolveAddress(read, caller, target);
    rules.requireDeletable(read, root);
    const { agents } = read.agents.countsInTree(root.id);
    const removeRows = (tx: Tx) => {
      rules.deleteTree(tx, root.id, WORKFLOW_COLUMNS);
      searchIndexIn(tx).removeAll();
      upkeep.planThoroughTidy();
    };
    await deleteWorkspaces(workspaceManager, root.id, { discardsWork: force, removeRows });
    removeBackupsHolding(workspaceManager.deps.home, root.id);
    return { id: root.id, title: root.title, agents, isReclaimed: await upkeep.tidy() };
  },
});
