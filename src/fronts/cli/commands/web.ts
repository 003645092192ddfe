import { command, json, usageError } from "../command.ts";
import { note, print, printJson } from "../output.ts";

export const web = command({
  name: "web",
  usage: "[AGENT]",
  summary: "Open the hub in a browser",
  details:
    "The link holds a token that lets its bearer act as you, so keep it private. Tasks started from the hub get this " +
    "command's environment. BROWSER names the program to open it with, or `none`.",
  options: {
    opencode: { value: "URL", help: "Also show the conversations of a running OpenCode server" },
    json: { help: `${json.help}, and open no browser` },
  },
  async run({ args: [target], options, client }) {
    if (target && options.opencode) throw usageError("Give an agent or --opencode, not both.");
    const link = await client.call("web", { target, opencode: options.opencode });
    if (options.json) return void printJson(link);
    print(link.url);
    const { openBrowser } = await import("../browser.ts");
    note(
      (await openBrowser(link.url))
        ? "Opening the hub. If no page appears, paste the link into a browser."
        : "Open that link in a browser on this machine.",
    );
  },
});
