import { expect, test } from "bun:test";
import { Stage } from "./stage.ts";

const delegate = { calls: [{ name: "agent", input: { task: "GO", type: "worker" } }] };

test.each([
  [{ minutes: 5 }, "completed"],
  [{ tokens: 100_000 }, "completed"],
  [{ usd: 1 }, "failed"],
])("after a new budget of %j, a second child of unknown cost leaves the tree %s", async (budget, status) => {
  const native = ({ results, prompts }) => {
    const heard = prompts.filter((text) => text.includes("<coppice:outcome")).length;
    return results.length === heard && heard < 2 ? delegate : { text: "Heard." };
  };
  await using stage = new Stage(() => ({ text: "Done." }), { native });
  const { agent } = await stage.run("ROOT", { budget: { usd: 1 } });

  await stage.client.call("continue", { budget });

  expect((await stage.wait(agent.id)).outcome.status).toBe(status);
  expect(await stage.client.call("list", {})).toHaveLength(3);
});
