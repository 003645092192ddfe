import { plural, printable } from "../../../base/text.ts";
import { command, json } from "../command.ts";
import { report } from "../output.ts";

export const deleteTree = command({
  name: "delete",
  usage: "ROOT",
  summary: "Delete a tree, with its transcripts and snapshots",
  details:
    "It cannot be undone, nor can the tree's turns be afterwards. Your files stay as they are. It refuses while the tree is " +
    "at work or has unmerged work.",
  options: { force: { help: "Discard unmerged work" }, json },
  async run({ args: [target = ""], options, client }) {
    const deleted = await client.call("delete", { target, force: options.force });
    return report(options.json, deleted, ({ id, title, agents, isReclaimed }) => {
      const later = isReclaimed ? "" : " Its room on the disk is freed once no agent is at work.";
      return printable(`Deleted ${id}, "${title}", with ${plural(agents, "agent")}.${later}`);
    });
  },
});
