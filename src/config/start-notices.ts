import { plural } from "../base/text.ts";
import { droppedGuards, guardNotice, guardsInHeader } from "./dropped-guards.ts";
import { Instructions } from "./instructions.ts";
import { type ConfigLookup, projectOf } from "./lookup.ts";
import { nearestSkills } from "./skills.ts";

const LOSSES_NAMED_MAX = 5;

/** What the user must hear before a tree starts: every guard that does not hold, and instructions that do not arrive. */
export function startNotices(lookup: ConfigLookup): string[] {
  const losses = new Instructions(lookup, { root: projectOf(lookup.folder), directory: lookup.folder }).losses();
  const more = losses.length - LOSSES_NAMED_MAX;
  // The guards of other skills, and of commands, are named when they are used.
  const guards = [...droppedGuards(lookup), ...nearestSkills(lookup).usable.flatMap(guardsInHeader)];
  return [
    ...guards.map(guardNotice),
    ...losses.slice(0, LOSSES_NAMED_MAX).map(({ source, why }) => `${source}: instructions are left out: ${why}.`),
    ...(more > 0 ? [`\`coppice doctor\` names ${plural(more, "more file")} of instructions.`] : []),
  ];
}
