import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import type { Span } from "../../store/workspaces.ts";
import { describeLeftOut, type Files, gitEnvOf, userOf } from "../../supervisor/workspaces/files.ts";
import { write } from "../../supervisor/workspaces/intents.ts";
import { resolveAddress } from "../../tree/addresses.ts";
import { label } from "../../tree/envelope.ts";
import { named, nextTurn } from "../../tree/merges.ts";
import {
  type Conflict,
  changesBetween,
  findWorkspace,
  oneMergeAtATime,
  planMerge,
  type Sides,
  takeSnapshot,
  without,
} from "../../workspaces/index.ts";
import * as field from "../fields.ts";
import { type Context, operation, type User } from "../operation.ts";
import { IN_THE_WAY, listed } from "./merged.ts";

type Direction = "undo" | "redo";

export interface Stepped {
  message: string;
  files: string[];
}

const input = z.strictObject({ target: field.address.optional().describe("Only the turns of this agent's tree") });

export const undo = operation({
  summary: "Take back what the last turn changed in the user's files, and keep their later edits.",
  input,
  run: (context, { target }) => step(context, "undo", target),
});

export const redo = operation({
  summary: "Put back what was last undone.",
  input,
  run: (context, { target }) => step(context, "redo", target),
});

async function step(context: Context<User>, direction: Direction, target: string | undefined): Promise<Stepped> {
  const { store, caller, workspaces } = context;
  const rootId = target === undefined ? undefined : resolveAddress(store.read, caller, target).rootId;
  const folder = rootId ? store.read.trees.get(rootId).folder : caller.folder;
  const files = findWorkspace(folder, gitEnvOf(caller.env))?.workspace;
  if (!files)
    throw new Refusal(
      "outside_git",
      `${folder} is outside git, so it has no snapshots. \`git init\` there gives later turns some.`,
    );
  const spansNow = () => store.read.spans.in(files.top).filter((span) => !rootId || span.rootId === rootId);
  for (const span of spansNow()) if (span.after === null) await workspaces.spans.close(span.rootId);
  return oneMergeAtATime(files, async () => {
    const user = userOf(store.read, files.top);
    if (user) {
      throw new Refusal(
        "agent_busy",
        `${label(user)} is at work in these files. Wait for it, or \`coppice stop ${user.id}\`.`,
      );
    }
    for (let spans = nextTurn(spansNow(), direction); spans[0]; spans = nextTurn(spansNow(), direction)) {
      const stepped = await stepOver(context, files, direction, spans[0].rootId, spans);
      if (stepped) return stepped;
    }
    return { message: `There is nothing to ${direction}.`, files: [] };
  });
}

async function sidesOf(files: Files, { before, after, huge }: Span, direction: Direction): Promise<Sides> {
  const end = await without(files, after ?? before, huge);
  return direction === "undo" ? { base: end, theirs: before } : { base: before, theirs: end };
}

/** Gives no answer for a turn that changed no file, such as one that only committed. */
async function stepOver(context: Context<User>, into: Files, direction: Direction, rootId: string, spans: Span[]) {
  const works = await Promise.all(spans.map((span) => sidesOf(into, span, direction)));
  const plan = await planMerge(into, ...works);
  if (plan.kind === "conflict") throw refusalOf(direction, plan, works);
  const files = plan.changes.filter(({ submodule }) => !submodule).map(({ path }) => path);
  const purpose = { kind: direction, spanIds: spans.map(({ id }) => id), files };
  const applied = await write(context, { rootId, top: into.top, ours: plan.ours, result: plan.result, purpose });
  if (applied.kind === "conflict") throw refusalOf(direction, applied, works);
  const turn = `a turn of ${label(context.store.read.agents.get(rootId))}`;
  if (files.length === 0) {
    const changed = await Promise.all(works.map(({ base, theirs }) => changesBetween(into, base, theirs)));
    if (changed.every((changes) => changes.length === 0)) return undefined;
    // After a stash or a switch of branch, going on unasked would take back older work than the user means.
    const state = direction === "undo" ? "gone from" : "in";
    const message = `The changes of ${turn} are ${state} your files already. Repeat the ${direction} to go a turn further.`;
    return { message, files };
  }
  const { leftOut } = await takeSnapshot(into);
  const message = [
    direction === "undo" ? `Undid ${turn} in ${listed(files)}.` : `Put back the changes to ${listed(files)}.`,
    direction === "undo" && "If you edited these during that turn, that went too. `coppice redo` brings it all back.",
    leftOut.length > 0 && `Left as it is, since no snapshot holds it: ${describeLeftOut(leftOut)}.`,
  ];
  return { message: message.filter(Boolean).join(" "), files };
}

function refusalOf(direction: Direction, conflict: Conflict & { written?: string[] }, works: Sides[]): Refusal {
  const { cause, files, written = [] } = conflict;
  const wanted = works.at(-1)?.theirs.slice(0, 12);
  const why =
    cause === "obstacle" || cause === "omitted"
      ? `it ${IN_THE_WAY[cause](files)}`
      : `the same lines of ${named(files)} have been edited since. \`git show ${wanted}:FILE\` prints the other version`;
  const done = written.length > 0 ? `It had already changed ${listed(written)}.` : "Nothing was changed.";
  return new Refusal("conflict", `Cannot ${direction}: ${why}. ${done}`);
}
