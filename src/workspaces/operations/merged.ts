// The answers of a merge, in words for whoever asked.
import { plural } from "../../base/text.ts";
import type { Agent } from "../../core/store/agents.ts";
import { label } from "../../core/tree/envelope.ts";
import { named } from "../rules.ts";
import type { Conflict } from "../snapshots/merge.ts";

export interface Merged {
  id: string;
  status: "merged" | "nothing" | "conflict" | "handedBack" | "checkFailed" | "dryRun" | "branched";
  /** Those that were changed, or in a dry run would be. */
  files: string[];
  conflicts: string[];
  message: string;
  /** Of a conflict: whether the child could resolve it. */
  canHandBack?: boolean;
  /** Of a dry run. */
  patch?: string;
}

export function answer(child: Agent, status: Merged["status"], message: string, rest?: Partial<Merged>): Merged {
  return { id: child.id, status, files: [], conflicts: [], message, ...rest };
}

export function listed(files: string[]): string {
  return `${plural(files.length, "file")}: ${named(files, 20)}`;
}

/** It follows the name of what was refused. */
export function inTheWay(files: string[]): string {
  return `would overwrite ${listed(files)}, which cannot be saved. Move that away first`;
}

export function canHandBack({ cause }: Conflict): boolean {
  return cause === "edits" || cause === "markers";
}

export function conflicted(child: Agent, conflict: Conflict & { written?: string[] }, byUser: boolean): Merged {
  const { cause, files, written = [] } = conflict;
  const handBack = byUser ? `\`coppice merge ${child.id} --hand-back\`` : 'onConflict: "handBack"';
  const why = {
    edits: `${label(child)} conflicts with newer changes in ${listed(files)}. ${handBack} has it resolve them.`,
    markers: `${label(child)} has left conflict markers in ${listed(files)}. ${handBack} asks it again.`,
    obstacle: `${label(child)} ${inTheWay(files)}.`,
  }[cause];
  const done =
    written.length > 0 ? `An edit got in the way after ${listed(written)} had been merged.` : "Nothing was changed.";
  return answer(child, "conflict", `${why} ${done}`, {
    files: written,
    conflicts: files,
    canHandBack: canHandBack(conflict),
  });
}

export function handedBack(child: Agent, conflicts: string[], byUser: boolean): Merged {
  const next = byUser ? `After \`coppice wait ${child.id}\`, merge again.` : "Merge again when its outcome comes.";
  return answer(child, "handedBack", `${label(child)} is resolving conflicts in ${listed(conflicts)}. ${next}`, {
    conflicts,
  });
}
