// A pull request's description: what the agents claimed, and apart from that, what Coppice saw.
import { describeCommandsRun } from "../../base/commands-run.ts";
import { fenceFor, oneLine } from "../../base/text.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Outcome } from "../../core/store/outcome.ts";

/** Under GitHub's limit, and under Linux's for one argument in any script. */
export const BODY_CHARS_MAX = 40_000;
const CLAIM_CHARS_MAX = 4000;
const MORE = "_The rest is left out for length._";

/** A forge would act on a model's words: mention people, close issues, run `/merge`, load images. */
function asText(text: string): string {
  const escaped = text.replace(/[\\`*_[\]<>&|~]|^\s*\//gm, (sign) => `${sign.slice(0, -1)}\\${sign.at(-1)}`);
  // No backslash stops a reference, but a space of no width does.
  return escaped.replace(/[@#]|\bGH-|\/(issues|work_items)\//gi, "$&&#8203;");
}

function asQuote(text: string): string {
  const short = text.length > CLAIM_CHARS_MAX ? `${text.slice(0, CLAIM_CHARS_MAX).toWellFormed()}…` : text;
  return asText(short.trim().replaceAll("\0", "")).replace(/^/gm, "> ");
}

function asCode(line: string): string {
  const fence = fenceFor(line, 1);
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `${fence}${line}${fence}`;
}

function describeOne({ title }: Agent, { status, text, report, verdict, facts }: Outcome): string {
  const { check, lastCommands = [] } = facts;
  const seen = [
    ...(check ? [`The check ${asCode(oneLine(check.command, 200))} ${check.passed ? "passed" : "**failed**"}.`] : []),
    ...describeCommandsRun(lastCommands, asCode),
  ];
  const claim = report ? `${report.summary}\n\nEvidence: ${report.evidence}` : text;
  return [
    `### ${asText(oneLine(title))} (${verdict ?? status})`,
    claim.trim() && asQuote(claim),
    seen.length > 0
      ? `What Coppice saw:\n${seen.map((line) => `- ${line}`).join("\n")}`
      : "Coppice saw no command or check in its last run.",
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function describeWork(outcomes: [Agent, Outcome][], warnings: string[]): string {
  const parts = [
    ...warnings.map((warning) => `**Note:** ${asText(warning)}`),
    ...outcomes.map(([agent, outcome]) => describeOne(agent, outcome)),
  ];
  let room = BODY_CHARS_MAX - MORE.length;
  const kept = parts.filter((part) => {
    room -= part.length + "\n\n".length;
    return room >= 0;
  });
  return [...kept, ...(kept.length < parts.length ? [MORE] : [])].join("\n\n") || "The agent has not reported.";
}
