import { expect, test } from "bun:test";
import { on } from "../hooks/support.ts";
import { Scene } from "../support/scene.ts";
import { connect } from "./support.ts";

const asks = `echo '{"hookSpecificOutput": {"permissionDecision": "ask"}}'`;

test.each([
  ["a rule", { permission: { agent: "ask" } }, ["once", "always", "no"]],
  ["a hook", { hooks: { PreToolUse: [on("Agent", asks)] } }, ["once", "no"]],
])("where %s asks, the form offers only answers that will hold", async (_, settings, offered) => {
  await using scene = new Scene(() => ({}), { settings });
  const forms = [];
  await using guest = await connect(scene, { elicit: (form) => forms.push(form) && { action: "decline" } });

  await guest.call("agent", { task: "WORK", isolation: "none" });

  expect(forms.map(({ requestedSchema }) => requestedSchema.properties.answer.enum)).toEqual([offered]);
});
