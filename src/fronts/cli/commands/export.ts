import { exportAgents, toMarkdown } from "../../view/export.ts";
import { command } from "../command.ts";
import { report } from "../output.ts";
import { latestRoot } from "./run.ts";

export const exportTree = command({
  name: "export",
  usage: "[AGENT]",
  summary: "Print a whole tree as Markdown or JSON",
  details: "It prints the agent and all below it, with nothing shortened. By default, this folder's latest tree.",
  options: { json: { help: "Print an array with each agent, its last outcome and its entries" } },
  async run({ args, options, client }) {
    const agents = await exportAgents(client, args[0] ?? (await latestRoot(client)));
    return report(options.json, agents, () => toMarkdown(agents).trimEnd());
  },
});
