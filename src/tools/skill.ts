import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import { foldName } from "../base/text.ts";
import { describeSkills, loadSkills, readSkill } from "../config/skills.ts";
import * as field from "../core/operations/fields.ts";
import { agentOperation } from "../core/operations/operation.ts";

export const skill = agentOperation({
  summary: "Load a skill's instructions.",
  input: z.strictObject({ name: field.word }),
  query: true,
  needs: ["environments"],
  run({ read, caller, environments }, { name }) {
    const skills = loadSkills(environments.lookupOf(read.agents.get(caller.id).rootId));
    const found = skills.find((each) => foldName(each.name) === foldName(name));
    if (found) return readSkill(found);
    const near = skills.filter((each) => foldName(each.name + each.description).includes(foldName(name)));
    throw new Refusal(
      "unknown_skill",
      `There is no such skill. These exist:\n${describeSkills(near.length > 0 ? near : skills)}`,
    );
  },
  tool: {
    name: "skill",
    concurrent: true,
    access: (_, { name }) => [{ kind: "use", tool: "skill", subject: name }],
    tell: (text) => ({ text }),
  },
});
