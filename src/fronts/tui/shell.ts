// `!command`: the user's own command, in the open agent's folder.
import { Refusal } from "../../base/refusal.ts";
import type { App } from "./app.ts";

/** The command that a text is, or undefined if it is a message, as one that begins with a Markdown image is. */
export function shellCommandIn(text: string): string | undefined {
  return /^!(?!\[\S)/.test(text) ? text.slice(1).trim() : undefined;
}

export async function runShellCommand(app: App, command: string): Promise<void> {
  if (!command) throw new Refusal("usage", "Write a command after the !, such as !git status.");
  if (app.shell) throw new Refusal("usage", "Your last command is still running. Wait for it, or end it with esc.");
  const shell = { command, since: Date.now(), tail: "", stop: new AbortController() };
  const { signal } = shell.stop;
  app.shell = shell;
  try {
    await app.outbox.inTurn(async (target) => {
      for await (const event of app.calls.stream("runCommand", { target, command }, signal)) {
        if ("tail" in event) shell.tail = event.tail;
      }
    });
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    app.shell = undefined;
  }
}
