import { printable } from "../../../base/text.ts";
import { command, json } from "../command.ts";
import { report } from "../output.ts";

export const logs = command({
  name: "logs",
  usage: "SERVICE",
  summary: "Print the end of a running service's output",
  details: "`coppice list` shows the ids of services.",
  options: { json },
  async run({ args: [target = ""], options, client }) {
    const log = await client.call("serviceLog", { target });
    return report(
      options.json,
      log,
      ({ text }) => printable(Bun.stripANSI(text)).trimEnd() || "It has printed nothing.",
    );
  },
});
