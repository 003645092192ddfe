import { expect } from "bun:test";
import { Scene } from "../support/scene.ts";
import { browserSuite, hello } from "./suite.ts";

const { test, open } = await browserSuite();

test("a custom command is completed and sent, as a new task and as a message", async () => {
  const files = { ".claude/commands/fix.md": "Fix issue $0.", ".claude/commands/find.md": "Find $0." };
  await using scene = new Scene(hello, { files });
  await using hub = await open(scene);
  const { page, transcript } = hub;
  await page.getByRole("link", { name: "New task" }).first().click();
  const task = page.getByRole("textbox", { name: "Task" });
  await task.fill("/fi");
  await page.getByRole("option", { name: "/fix" }).waitFor();
  for (const key of ["ArrowDown", "Enter", "7", "Enter"]) await task.press(key);
  await transcript.getByText("Fix issue 7.").waitFor();

  const message = page.getByRole("textbox", { name: "Message" });
  await message.fill("/");
  await page.getByRole("option", { name: "/find" }).click();
  expect(await message.inputValue()).toBe("/find ");
  for (const key of ["x", "Enter"]) await message.press(key);
  await transcript.getByText("Find x.").waitFor();
});
