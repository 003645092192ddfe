import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import { describeMatches, entriesNamed } from "../config/catalogue.ts";
import { guardNotice, guardsInHeader } from "../config/dropped-guards.ts";
import { loadSkills, readSkill } from "../config/skills.ts";
import * as field from "../core/operations/fields.ts";
import { type AgentCaller, agentOperation, type Context } from "../core/operations/operation.ts";
import { logWarning } from "../core/tree/log.ts";

function lookupFor({ read, caller, environments }: Context<AgentCaller, "environments">) {
  return environments.lookupOf(read.agents.get(caller.id).rootId);
}

export const skill = agentOperation({
  summary: "Load a skill's instructions by name, or search for one.",
  input: z.strictObject({ name: field.word.optional(), search: field.word.optional().describe("Keywords, or *") }),
  needs: ["environments"],
  async run(context, { name, search = "*" }) {
    const lookup = lookupFor(context);
    const skills = loadSkills(lookup);
    if (name === undefined) return describeMatches(skills, search);
    const [found, ...others] = entriesNamed(skills, name);
    if (found && others.length === 0) {
      for (const text of guardsInHeader(found).map(guardNotice)) {
        await context.transact((tx) => logWarning(tx, context.caller.id, text));
      }
      return readSkill(found, lookup);
    }
    const problem = found ? "Several skills have that name" : "There is no such skill";
    throw new Refusal("unknown_skill", `${problem}. Nearest:\n${describeMatches(skills, name)}`);
  },
  tool: {
    name: "skill",
    concurrent: true,
    access(context, { name }) {
      if (name === undefined) return [];
      // A rule names a plugin's skill in full, and the model need not.
      const subject = entriesNamed(loadSkills(lookupFor(context)), name)[0]?.name ?? name;
      return [{ kind: "use", tool: "skill", subject }];
    },
    tell: (text) => ({ text }),
  },
});
