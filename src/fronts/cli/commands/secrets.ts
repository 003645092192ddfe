import { printable } from "../../../base/text.ts";
import { command, json } from "../command.ts";
import { report } from "../output.ts";
import { latestRoot } from "./run.ts";

export const secrets = command({
  name: "secrets",
  usage: "[AGENT]",
  summary: "Say which secrets a tree lacks, or let it go on with new ones",
  details:
    "Secrets are not stored, so after the daemon has left a tree needs a command from a shell that has the same " +
    "values. Use --renew if one has changed or is gone. By default, this folder's latest tree.",
  options: { renew: { help: "Take each missing secret from this shell, and go on without those that it lacks" }, json },
  async run({ args, options, client }) {
    const target = args[0] ?? (await latestRoot(client));
    if (options.renew) {
      const answer = await client.call("renewSecrets", { target });
      const lines = [
        ...answer.renewed.map((name) => `${name} now has this shell's value.`),
        ...answer.dropped.map((name) => `${name} is not set here, so the tree goes on without it.`),
      ];
      return report(options.json, answer, () => printable(lines.join("\n")) || "The tree lacks no secret.");
    }
    const answer = await client.call("secrets", { target });
    const advice = "Run any coppice command from a shell that has the same values, or add --renew to use this shell's.";
    return report(options.json, answer, ({ missing }) =>
      missing.length > 0 ? `The tree lacks ${printable(missing.join(", "))}.\n${advice}` : "The tree lacks no secret.",
    );
  },
});
