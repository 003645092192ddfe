import { treeRows } from "../../view/agents.ts";
import { badgeOfRow, branchesOf, countsOf, totalOf } from "../../view/opencode.ts";
import { agentLines } from "../agent-lines.ts";
import { command, json } from "../command.ts";
import { note, paintFor, report, STDOUT, table } from "../output.ts";
import { serviceLines } from "../service-lines.ts";

const TREES_SHOWN = 5;

export const list = command({
  name: "list",
  usage: "",
  summary: "Show this folder's agents, as trees",
  details: `It shows the ${TREES_SHOWN} latest trees. With --json it gives every agent of the folder.`,
  options: {
    all: { short: "a", help: "Every tree" },
    everywhere: { help: "Those of every folder" },
    opencode: { value: "URL", help: "Show the conversations of a running OpenCode server instead" },
    json,
  },
  async run({ options, client }) {
    if (options.opencode) return listOpenCode(options.opencode, options);
    const trees = options.all || options.json ? undefined : TREES_SHOWN;
    const agents = await client.call("list", { trees, everywhere: options.everywhere });
    const paint = paintFor(STDOUT);
    return report(
      options.json,
      agents,
      () =>
        [...agentLines(agents, paint), ...serviceLines("\nServices:", agents, paint)].join("\n") ||
        'No agents here yet. Start one with `coppice run "task"`.',
    );
  },
});

async function listOpenCode(url: string, options: { json?: boolean }): Promise<undefined> {
  const { watchOpenCode } = await import("../../../watch/watch.ts");
  const { OPENCODE_SERVER_PASSWORD: password, OPENCODE_SERVER_USERNAME: username } = process.env;
  const { rows, notices } = await watchOpenCode({ url, password, username }).settle();
  for (const notice of notices) note(notice);
  const lines = table(
    treeRows([...branchesOf(rows).values()]).map(({ agent, branch }) => [
      branch + agent.title,
      agent.id,
      badgeOfRow(agent).label,
      totalOf(agent),
      [agent.evidence, countsOf(agent).join(", ")].join(" ").trim(),
    ]),
  );
  return report(options.json, rows, () => lines.join("\n") || "That server has no conversations.");
}
