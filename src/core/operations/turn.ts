import { loadSettings } from "../../config/settings.ts";
import type { Tx } from "../store/tables.ts";
import type { Tree } from "../store/trees.ts";
import { beginTurn } from "../tree/turns.ts";
import type { AgentCaller, Context, User } from "./operation.ts";

export const TO_SPEAK = ["environments"] as const;
export type SpeakContext = Context<User | AgentCaller, (typeof TO_SPEAK)[number]>;

interface ApprovalMode {
  auto?: boolean;
  unattended?: boolean;
}

/** A client elsewhere may have another project's PATH and keys. From it a tree takes only secrets that it had. */
export function isClientOf(user: User, tree: Tree): boolean {
  return !user.remote && user.folder === tree.folder;
}

/** What happens to a tree whenever the user speaks to any of its agents. Nothing does when an agent speaks. */
export function speakTo(
  context: SpeakContext,
  tx: Tx,
  rootId: string,
  { auto = false, unattended = false }: ApprovalMode,
): void {
  const { caller, environments } = context;
  if (caller.kind !== "user") return;
  const tree = tx.trees.get(rootId);
  const isItsClient = isClientOf(caller, tree);
  const lookup = isItsClient ? environments.lookupAt(tree.folder, caller.env) : environments.lookupOf(rootId);
  const settings = loadSettings(lookup);
  const env = isItsClient ? environments.store(tx, lookup, tree.env) : tree.env;
  beginTurn(tx, rootId, { auto, unattended, env, settings });
}

/** The user sets work going again. Unless they write something, or say otherwise, `--auto` stays as they left it. */
export function goOn(context: SpeakContext, tx: Tx, rootId: string, mode: ApprovalMode, written?: string): void {
  const auto = mode.auto ?? (written === undefined && tx.trees.get(rootId).auto);
  speakTo(context, tx, rootId, { ...mode, auto });
}
