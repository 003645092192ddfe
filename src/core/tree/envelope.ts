// How mail reads to a model. Everything but the user's own words comes inside a <coppice:…> element, and no name or
// body can open or close one, so an agent cannot pass for another, for Coppice or for the user.
import { commandInOneLine, describeCallCounts, describeCommandsRun, describeNoFiles } from "../../base/commands-run.ts";
import { describeCost } from "../../base/format.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { Mail, Sender } from "../store/mail.ts";
import type { Outcome, Report } from "../store/outcome.ts";

const FILES_NAMED_MAX = 20;
const DENIALS_NAMED_MAX = 5;

/** A name or title, wherever one is shown to a model. */
export function quote(text: string): string {
  return JSON.stringify(oneLine(text)).replaceAll("<", "\\u003c").replaceAll(">", "\\u003e");
}

/** A command never stands in a header, so its redirections can stay as a model would type them again. */
export function quoteCommand(command: string): string {
  return defuse(JSON.stringify(commandInOneLine(command)));
}

export function label(agent: Sender): string {
  return `${agent.id} ${quote(agent.name ?? agent.title)}`;
}

function defuse(body: string): string {
  return body.replace(/<(?=[\s/\p{Cf}]{0,8}coppice[\s\p{Cf}]{0,8}:)/giu, "&lt;");
}

export function envelope(kind: string, attributes: Record<string, string | undefined>, body: string): string {
  const header = Object.entries(attributes).map(([key, value]) => (value ? ` ${key}=${quote(value)}` : ""));
  return `<coppice:${kind}${header.join("")}>\n${defuse(body)}\n</coppice:${kind}>`;
}

/** `fit` may shorten a body, but never the header or the facts around it. */
export function renderMail(mail: Mail, fit: (body: string) => string = (body) => body): string {
  switch (mail.kind) {
    case "user":
      return defuse(fit(mail.text));
    case "brief":
      return envelope("brief", { from: "parent" }, fit(mail.text));
    case "message":
      return envelope("message", { ...attributesOf(mail.from), relation: mail.relation }, fit(mail.text));
    case "outcome": {
      const { status, verdict } = mail.outcome;
      const claim = envelope(
        "outcome",
        { ...attributesOf(mail.from), status, verdict },
        fit(describeOutcome(mail.outcome)),
      );
      return `${claim}\n${envelope("facts", {}, describeFacts(mail.outcome))}`;
    }
    case "command": {
      const ending = mail.exitCode === null ? "It was ended early" : `It exited with code ${mail.exitCode}`;
      const told = `The user ran this in your folder:\n${mail.command}\n${ending}, and printed:\n${mail.text || "(nothing)"}`;
      return envelope("command", {}, fit(told));
    }
    case "job":
      return envelope("job", { id: mail.jobId }, fit(mail.text));
    case "notice":
      return envelope("notice", {}, fit(mail.text));
  }
}

function attributesOf(sender: Sender): Record<string, string> {
  return { from: sender.id, ...(sender.name ? { name: sender.name } : { title: sender.title }) };
}

export function describeReport({ verdict, summary, evidence, result }: Report): string {
  const value = result === undefined ? "" : `\nResult: ${JSON.stringify(result)}`;
  return `${verdict}: ${summary}\nEvidence: ${evidence}${value}`;
}

/** What the agent said, and why it ended if that was not its own doing. */
export function describeOutcome({ cause, text, report, facts }: Outcome): string {
  const said = cause && text ? `It last said: ${text}` : text;
  const check = facts.check?.passed === false ? `Output of the failed check:\n${facts.check.output}` : "";
  return [cause, said, report && describeReport(report), check].filter(Boolean).join("\n\n") || "(It said nothing.)";
}

function describeFacts({ status, facts }: Outcome): string {
  const { lastCommands = [], files, usage, pricedUsd, check, denied = [], services = [], notes = [] } = facts;
  const named = files.slice(0, FILES_NAMED_MAX).map(quote).join(", ");
  const more = files.length > FILES_NAMED_MAX ? ", …" : "";
  const counts = [
    ...describeCallCounts(facts),
    files.length ? `changed ${plural(files.length, "file")}: ${named}${more}` : describeNoFiles({ status, facts }),
    describeCost(usage.usd, pricedUsd),
  ];
  const checked = check ? [`The check ${quoteCommand(check.command)} ${check.passed ? "passed" : "FAILED"}.`] : [];
  const calledOff = denied.slice(0, DENIALS_NAMED_MAX).map(({ call }) => quote(call));
  const refused =
    denied.length > 0 ? [`${plural(denied.length, "call")} denied, such as: ${calledOff.join(", ")}.`] : [];
  const serving = services.map(
    ({ id, command, urls }) =>
      `Its service ${id} ${quoteCommand(command)} is still running${urls.length > 0 ? `, for the user at ${urls.join(" ")}` : "."}`,
  );
  return [
    counts.join("; "),
    ...describeCommandsRun(lastCommands, quoteCommand),
    ...checked,
    ...refused,
    ...serving,
    ...notes,
  ].join("\n");
}
