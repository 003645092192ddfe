import { z } from "zod";
import { oneLine } from "../base/text.ts";
import type { Place } from "../config/place.ts";
import { loadSettings, type Settings } from "../config/settings.ts";
import { findType } from "../config/types.ts";
import { preload } from "../models/models.ts";
import { defaultModel } from "../models/resolve.ts";
import type { Agent } from "../store/agents.ts";
import type { Tx } from "../store/tables.ts";
import { unknownPrice } from "../tree/budget.ts";
import { once } from "../tree/keys.ts";
import { send } from "../tree/mail.ts";
import { plant, type Seed } from "../tree/spawn.ts";
import * as field from "./fields.ts";
import { type Context, operation, placeOf, type User } from "./operation.ts";
import { chooseModel, inheritedFrom, profileOf } from "./seed.ts";
import { viewOf } from "./views.ts";

/** Makes a tree in `place`, in its client's environment, and begins the user's first turn. */
export function plantTree(
  { environments, workspaces }: Context<User>,
  tx: Tx,
  {
    place,
    settings,
    auto = false,
    unattended = false,
  }: { place: Place; settings: Settings; auto?: boolean; unattended?: boolean },
  seed: Omit<Seed, "id" | "workspace">,
): Agent {
  const workspace = workspaces.forRoot(place.folder, place.env);
  const tree = { folder: place.folder, env: environments.store(tx, place.env, settings), auto, unattended };
  const root = plant(tx, { ...seed, id: tx.agents.newId(), workspace }, tree);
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
    const place = placeOf(context, input.folder);
    const settings = loadSettings(place);
    const type = findType(place, input.type ?? "general");
    const fallback =
      settings.model ?? (type.acp ? "" : (input.model ?? (await defaultModel({ ...settings, env: place.env }))));
    const chosen = type.acp
      ? undefined
      : await chooseModel(place, settings, { asked: input.model, pinned: type.model, fallback });
    if (chosen) preload(chosen.model);
    if (input.budget?.usd && chosen?.model.priced === false) throw unknownPrice(chosen.model.name);
    const notices = [...settings.notices, ...(chosen?.note ? [chosen.note] : [])];
    return (tx: Tx) =>
      once(tx, context.caller, input, () => {
        const root = plantTree(
          context,
          tx,
          { ...input, place, settings },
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
