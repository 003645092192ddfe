import { expect } from "bun:test";
import { Scene } from "../support/scene.ts";
import { openTerminal, test } from "./terminal.ts";

test("a custom command is completed and sent, even one that has a built-in's name", async () => {
  const files = {
    ".claude/commands/git/sync.md": "---\ndescription: Syncs it\nargument-hint: [branch]\n---\nSync with $0.",
    ".claude/commands/help.md": "Help me out.",
  };
  await using scene = new Scene(({ replies }) => ({ text: `Answer ${replies + 1}.` }), { files });
  await using terminal = await openTerminal(scene);
  terminal.type("/sy");
  await terminal.shows("/git:sync", "[branch] · Syncs it");
  terminal.press("Tab");
  await terminal.shows("❯ /git:sync");
  terminal.send("main");
  await terminal.shows("Sync with main.", "Answer 1.");
  terminal.send("/custom:help");
  await terminal.shows("Help me out.", "Answer 2.");
  expect(scene.model.requests.at(-1).prompts.at(-1)).toBe("Help me out.");
});
