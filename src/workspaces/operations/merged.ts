// The answers of a merge, in words for whoever asked.
import { plural } from "../../base/text.ts";
import type { Agent } from "../../core/store/agents.ts";
import { label, quote, quoteCommand } from "../../core/tree/envelope.ts";
import type { Checked } from "../commands.ts";
import { named } from "../rules.ts";
import type { Hunk } from "../snapshots/markers.ts";
import type { Conflict } from "../snapshots/merge.ts";

const HUNKS_SHOWN_MAX = 10;
const HUNK_CHARS_MAX = 1500;

export interface Merged {
  id: string;
  /** `markers`: merged, with conflict markers. `queued`: to be handed back once a sibling has been merged. */
  status:
    | "merged"
    | "markers"
    | "nothing"
    | "conflict"
    | "handedBack"
    | "queued"
    | "checkFailed"
    | "dryRun"
    | "branched";
  /** Those that were changed, or in a dry run would be. */
  files: string[];
  conflicts: string[];
  message: string;
  /** The sentences of `message` that say what to do now that the work is in. */
  reminders?: string;
  /** Of a conflict: whether the child could resolve it. */
  canHandBack?: boolean;
  /** Of a dry run. */
  patch?: string;
  /** If several were asked for, the answer for each. `id` and `status` are then those of the first that needs attention. */
  children?: Merged[];
}

export interface ShownConflict extends Conflict {
  hunks?: Hunk[];
  /** Whether every one of its files can hold markers. */
  canMark?: boolean;
  written?: string[];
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
  return cause !== "obstacle";
}

/** Each with a line break before it. */
export function describeHunks(hunks: Hunk[] = []): string {
  const shown = hunks.slice(0, HUNKS_SHOWN_MAX).map(({ path, line, text }) => {
    const half = HUNK_CHARS_MAX / 2;
    const fitted = text.length > HUNK_CHARS_MAX ? `${text.slice(0, half)}\n[…]\n${text.slice(-half)}` : text;
    return `\n${quote(path)}, line ${line}:\n${fitted.toWellFormed()}`;
  });
  return (
    shown.join("") +
    (hunks.length > shown.length ? `\nAnd ${plural(hunks.length - shown.length, "more conflict")}.` : "")
  );
}

export function conflicted(child: Agent, conflict: ShownConflict, byUser: boolean): Merged {
  const { cause, files, hunks, canMark, written = [] } = conflict;
  const handBack = byUser ? `\`coppice merge ${child.id} --hand-back\`` : 'onConflict: "handBack"';
  const markers = canMark ? `, and ${byUser ? "`--markers`" : '"markers"'} lets you` : "";
  const why = {
    edits: `conflicts with newer changes in ${listed(files)}. ${handBack} has it resolve them${markers}.`,
    markers: `has left conflict markers in ${listed(files)}. ${handBack} asks it again.`,
    undecided: `has not finished resolving its conflicts in ${listed(files)}. ${handBack} asks it again.`,
    obstacle: `${inTheWay(files)}.`,
  }[cause];
  const done =
    written.length > 0
      ? `An edit got in the way after ${listed(written)} had been merged.`
      : "None of its work was merged.";
  return answer(child, "conflict", `${label(child)} ${why} ${done}${describeHunks(hunks)}`, {
    files: written,
    conflicts: files,
    canHandBack: canHandBack(conflict),
  });
}

export function checkFailed(child: Agent, { command, output }: Checked): Merged {
  const message = `The check ${quoteCommand(command)} fails once ${label(child)} is merged, so none of its work was.`;
  return answer(child, "checkFailed", `${message}\n${output}`);
}

export function handedBack(child: Agent, conflicts: string[], byUser: boolean): Merged {
  const next = byUser ? `After \`coppice wait ${child.id}\`, merge again.` : "Merge again when its outcome comes.";
  return answer(child, "handedBack", `${label(child)} is resolving conflicts in ${listed(conflicts)}. ${next}`, {
    conflicts,
  });
}

export function queued(child: Agent, ahead: Agent, conflicts: string[]): Merged {
  const why = `It waits for ${label(ahead)}, whose resolution changes the same files.`;
  const next = "When that has finished, merge both, that one first, or close it.";
  return answer(child, "queued", `${label(child)} conflicts in ${listed(conflicts)}. ${why} ${next}`, { conflicts });
}

/** One answer for a whole queue. */
export function together(children: Merged[], agentOf: (id: string) => Agent): Merged {
  const isDone = ({ status }: Merged) => status === "merged" || status === "nothing" || status === "dryRun";
  const isIn = ({ status }: Merged) => status === "merged" || status === "markers";
  const leftOut = children.filter((each) => !isDone(each) && !isIn(each)).map(({ id }) => label(agentOf(id)));
  const first = children.find((each) => !isDone(each)) ?? children.find(isIn) ?? (children[0] as Merged);
  const isDry = children.some(({ status }) => status === "dryRun");
  const count = `Merged ${children.filter(isIn).length} of ${children.length}.`;
  const heading = isDry ? [] : [leftOut.length > 0 ? `${count} Left out: ${leftOut.join(", ")}.` : count];
  const all = (key: "files" | "conflicts") => [...new Set(children.flatMap((each) => each[key]))];
  return {
    id: first.id,
    status: first.status,
    files: all("files"),
    conflicts: all("conflicts"),
    message: [...heading, ...children.map(({ message }) => message)].join("\n"),
    ...(children.some((each) => each.canHandBack) && { canHandBack: true }),
    ...(isDry && { patch: children.map(({ patch }) => patch ?? "").join("") }),
    children: children.map(({ patch: _, ...each }) => each),
  };
}
