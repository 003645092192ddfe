import { z } from "zod";
import { oneLine } from "../../base/text.ts";
import type { ConfigLookup } from "../../config/lookup.ts";
import { loadSettings, type Settings } from "../../config/settings.ts";
import { findType } from "../../config/types.ts";
import { preload } from "../../models/models.ts";
import { defaultModel } from "../../models/resolve.ts";
import { chooseModel, inheritedFrom, profileOf } from "../agents/profile.ts";
import type { Agent } from "../store/agents.ts";
import type { Tx } from "../store/tables.ts";
import { unknownPrice } from "../tree/budget.ts";
import { once } from "../tree/keys.ts";
import { send } from "../tree/mail.ts";
import { createTree, type Seed } from "../tree/spawn.ts";
import * as field from "./fields.ts";
import { type Context, lookupOf, operation, type User } from "./operation.ts";
import { viewOf } from "./views.ts";

/** Makes a tree in `lookup`, in its client's environment, and begins the user's first turn. */
export function plantTree(
  { environments, workspaces }: Context<User>,
  tx: Tx,
  {
    lookup,
    settings,
    auto = false,
    unattended = false,
  }: { lookup: ConfigLookup; settings: Settings; auto?: boolean; unattended?: boolean },
  seed: Omit<Seed, "id" | "workspace">,
): Agent {
  const workspace = workspaces.forRoot(lookup.folder, lookup.env);
  const tree = { folder: lookup.folder, env: environments.store(tx, lookup.env, settings), auto, unattended };
  const root = createTree(tx, { ...seed, id: tx.agents.newId(), workspace }, tree);
  workspaces.beginTurn(tx, root.id);
  return root;
}

export const start = operation({
  summary: "Start a new tree: a root agent with a prompt.",
  input: z.strictObject({
    prompt: field.text,
    images: field.images.optional(),
    folder: field.path.optional().describe("By default, the client's"),
    name: field.word.optional(),
    type: field.word.optional(),
    model: field.word.optional(),
    effort: field.effort.optional(),
    budget: field.budget.optional(),
    planning: field.flag.describe("Begin in plan mode, where nothing can be edited"),
    key: field.word.optional().describe("Makes a retry safe"),
    ...field.manner,
  }),
  async run(context, input) {
    const lookup = lookupOf(context, input.folder);
    const settings = loadSettings(lookup);
    const type = findType(lookup, input.type ?? "general");
    const fallback =
      settings.model ?? (type.acp ? "" : (input.model ?? (await defaultModel({ ...settings, env: lookup.env }))));
    const chosen = type.acp
      ? undefined
      : await chooseModel(lookup, settings, { asked: input.model, pinned: type.model, fallback });
    if (chosen) preload(chosen.model);
    if (input.budget?.usd && chosen?.model.priced === false) throw unknownPrice(chosen.model.name);
    const notices = [...settings.notices, ...(chosen?.note ? [chosen.note] : [])];
    return (tx: Tx) =>
      once(tx, context.caller, input, () => {
        const root = plantTree(
          context,
          tx,
          { ...input, lookup, settings },
          {
            title: oneLine(input.prompt, 60),
            name: input.name,
            type: type.name,
            engine: type.acp ? "acp" : "native",
            model: chosen?.model.name ?? input.model ?? type.model ?? "",
            effort: input.effort ?? type.effort ?? settings.effort ?? null,
            budget: input.budget,
            profile: profileOf(type, { ...inheritedFrom(settings), planning: input.planning ?? false }),
          },
        );
        send(tx, context.caller, root, input.prompt, input.images);
        return { agent: viewOf(context, tx.agents.get(root.id)), notices };
      });
  },
});
