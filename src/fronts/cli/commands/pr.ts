import { printable } from "../../../base/text.ts";
import { describeOpened, describePlan, inputOf } from "../../view/pull-request.ts";
import { command, json, usageError } from "../command.ts";
import { askYesNo, hasTerminal } from "../input.ts";
import { note, report } from "../output.ts";

export const pr = command({
  name: "pr",
  usage: "[AGENT]",
  summary: "Push an agent's work as a branch, and open a pull request",
  details:
    "It shows what it will do, and asks first. It uses gh for GitHub and glab for GitLab, and prints the request's address. " +
    "Without AGENT, it takes all that the folder's latest tree has changed in your files. Your files, index and HEAD stay as they are.",
  options: {
    branch: { value: "NAME", help: "The branch to make" },
    base: { value: "NAME", help: "The branch to merge into" },
    remote: { value: "NAME", help: "The remote to push to" },
    title: { value: "TEXT", help: "The request's title" },
    body: { value: "TEXT", help: "Its description, in place of the reports and facts" },
    draft: { help: "Open it as a draft" },
    "dry-run": { help: "Only say what it would do" },
    yes: { short: "y", help: "Do not ask" },
    json,
  },
  async run({ args: [target], options, client }) {
    const { branch, base, remote, title, body, draft } = options;
    const plan = await client.call("planPullRequest", { target, branch, base, remote, title, body, draft });
    const described = printable(describePlan(plan));
    if (options["dry-run"]) return report(options.json, plan, () => described);
    note(`${described}\n`);
    if (!options.yes) {
      if (!hasTerminal())
        throw usageError("There is no terminal to ask at, so nothing was done. Add --yes to go ahead.");
      if (!(await askYesNo("Push and open it?"))) return 1;
    }
    const opened = await client.call("openPullRequest", inputOf(plan));
    note(printable(describeOpened(opened)));
    return report(options.json, opened, ({ url }) => printable(url));
  },
});
