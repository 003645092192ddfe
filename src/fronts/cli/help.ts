import type { Command } from "./command.ts";
import { indent, table } from "./output.ts";

export function synopsisOf({ name, usage }: Command): string {
  return ["coppice", name, usage].filter(Boolean).join(" ");
}

export function optionRows({ options }: Command): [string, string][] {
  return Object.entries(options).map(([name, { short, value, help }]) => [
    `${short ? `-${short}, ` : ""}--${name}${value ? ` ${value}` : ""}`,
    help,
  ]);
}

export function helpFor(command: Command): string {
  const options = table(optionRows(command)).join("\n");
  const details = command.details && Bun.wrapAnsi(command.details, 100);
  return [`Usage: ${synopsisOf(command)}`, command.summary, details, options && `Options:\n${indent(options)}`]
    .filter(Boolean)
    .join("\n\n");
}

export function overview(sections: Record<string, Command[]>): string {
  const rows = table(
    Object.values(sections).flatMap((commands) => commands.map(({ name, summary }) => [name || "(none)", summary])),
  );
  const listed = Object.entries(sections).map(
    ([heading, commands]) => `${heading}:\n${indent(rows.splice(0, commands.length).join("\n"))}`,
  );
  return [
    "Coppice runs trees of coding agents, and loses nothing.",
    "Usage: coppice [COMMAND] [OPTIONS]",
    ...listed,
    "`coppice COMMAND --help` says more. `coppice demo` needs no key.",
  ].join("\n\n");
}
