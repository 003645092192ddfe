import { expect, test } from "bun:test";
import { Scene } from "../support/scene.ts";

test("a new budget in dollars is refused for a model with no price, until it is given one", async () => {
  await using scene = new Scene(() => ({ text: "Done." }));
  const { m } = scene.settings.providers.fake.models;
  const { price } = m;
  m.price = undefined;
  scene.configure({});
  await scene.run("ROOT");
  const goOn = () => scene.coppice("run", "--continue", "--budget", "1", "More.");

  expect((await goOn()).stderr).toContain("whose price is unknown");
  expect(scene.model.requests).toHaveLength(1);

  m.price = price;
  scene.configure({});
  expect((await goOn()).code).toBe(0);
});
