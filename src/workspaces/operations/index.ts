import { runCommand } from "./command.ts";
import { diff, review } from "./diff.ts";
import { merge } from "./merge.ts";
import { path, shell } from "./open.ts";
import { prune } from "./prune.ts";
import { openPullRequest, planPullRequest } from "./pull-request.ts";
import { redo, undo } from "./undo.ts";

/** For the user, by name. */
export const workspaceOperations = {
  diff,
  review,
  merge,
  planPullRequest,
  openPullRequest,
  undo,
  redo,
  runCommand,
  prune,
  path,
  shell,
};
