import { runCommand } from "./command.ts";
import { diff } from "./diff.ts";
import { merge } from "./merge.ts";
import { path, shell } from "./open.ts";
import { prune } from "./prune.ts";
import { redo, undo } from "./undo.ts";

/** For the user, by name. */
export const workspaceOperations = { diff, merge, undo, redo, runCommand, prune, path, shell };
