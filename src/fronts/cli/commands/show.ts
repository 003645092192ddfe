import { summarizeCall } from "../../../base/calls.ts";
import { printable } from "../../../base/text.ts";
import type { Calls, EntryView } from "../../../client/api.ts";
import { whenRead } from "../../view/labels.ts";
import { retryOnOutage } from "../../view/live.ts";
import { CUT_OFF, isTerminalOutput, type RowBody, Rows, unreadRows } from "../../view/transcript.ts";
import { command, json } from "../command.ts";
import { indent, note, type Paint, paintFor, print, printJson, report, STDOUT } from "../output.ts";
import { parseCount } from "../prompt.ts";
import { latestRoot } from "./run.ts";

const RESULT_LINES = 8;
const PAGE_ENTRIES = 500;

function describeRow(row: RowBody, paint: Paint, whole: boolean): string {
  switch (row.kind) {
    case "user":
      return paint("bold", indent(printable(row.text), "> "));
    case "text":
      return printable(row.text) + (row.cutOff ? `\n${paint("dim", CUT_OFF)}` : "");
    case "reasoning":
      return whole ? paint("dim", printable(row.text)) : "";
    case "delegation":
      return `${paint("busy", "▸")} started ${row.agentId}: ${summarizeCall(row.call)}`;
    case "call": {
      if (!row.result) return "";
      const { tool, text, diff } = row.result;
      const lines = printable(diff ?? (isTerminalOutput(tool) ? Bun.stripANSI(text) : text))
        .trimEnd()
        .split("\n");
      const shown =
        whole || lines.length <= RESULT_LINES ? lines : [...lines.slice(0, RESULT_LINES), "… (--full shows the rest)"];
      return `${paint(row.result.isError ? "bad" : "good", "▸")} ${row.summary}\n${paint("dim", indent(shown.join("\n")))}`;
    }
    case "status": {
      const body =
        row.minor && !whole
          ? []
          : [
              printable(row.cause ?? ""),
              printable(row.text),
              ...(row.facts ?? []).map((fact) => paint("dim", printable(fact))),
            ];
      return [paint(row.tone, `◆ ${row.heading}`), ...body.filter(Boolean).map((text) => indent(text))].join("\n");
    }
  }
}

async function* pagesOf(calls: Calls, target: string, whole: boolean, from = 0): AsyncGenerator<EntryView[]> {
  for (let after: number | undefined = from; after !== undefined; ) {
    const page: EntryView[] = await calls.call("transcript", { target, after, whole, limit: PAGE_ENTRIES });
    yield page;
    after = page[PAGE_ENTRIES - 1]?.seq;
  }
}

async function printUnread(calls: Calls, target: string, paint: Paint, whole: boolean): Promise<void> {
  const rows = unreadRows(await calls.call("unread", { target }));
  if (rows.length === 0) return;
  const note = paint("dim", `Not read yet. ${whenRead((await calls.call("agent", { target })).agent)}`);
  for (const row of rows) print(`${describeRow(row, paint, whole)}\n${note}\n`);
}

export const show = command({
  name: "show",
  usage: "[AGENT]",
  summary: "Print an agent's transcript",
  details:
    "By default, the root of this folder's latest tree. An address such as AGENT#12 prints that one entry, whole.",
  options: {
    follow: { short: "f", help: "Go on printing until its tree is quiet" },
    full: { help: "Whole tool results, reasoning and notices" },
    json: { help: "Print an array of entries; with --follow, one entry a line" },
  },
  async run({ args, options, client }) {
    const [target = await latestRoot(client), afterHash] = args[0]?.split("#") ?? [];
    const seq = parseCount("The # of an address", afterHash);
    const whole = Boolean(options.full || options.json || seq !== undefined);
    const rows = new Rows();
    const paint = paintFor(STDOUT);
    const describe = (entries: EntryView[]) =>
      rows
        .add(entries)
        .map((row) => describeRow(row, paint, whole))
        .filter(Boolean);
    if (seq !== undefined) {
      const entry = await client.call("entry", { target, seq });
      return report(options.json, entry, ({ body }) =>
        body.kind === "result" ? printable(body.text) : describe([entry]).join("\n"),
      );
    }
    if (options.json && !options.follow)
      return void printJson((await Array.fromAsync(pagesOf(client, target, whole))).flat());

    let after = 0;
    const emit = (entries: EntryView[]) => {
      after = entries.at(-1)?.seq ?? after;
      if (options.json) entries.forEach(printJson);
      else for (const text of describe(entries)) print(`${text}\n`);
    };
    for await (const page of pagesOf(client, target, whole)) emit(page);
    if (!options.json) await printUnread(client, target, paint, whole);
    if (!options.follow) return;
    const { id } = (await client.call("agent", { target })).agent;
    const follow = async () => {
      for await (const { agents } of client.stream("watch", { target: id, untilQuiet: true })) {
        if (!agents.some((agent) => agent.id === id)) continue;
        for await (const page of pagesOf(client, id, whole, after)) emit(page);
      }
    };
    await retryOnOutage(follow, { onDiskFull: note });
  },
});

export const search = command({
  name: "search",
  usage: "WORD...",
  summary: "Search every transcript",
  details: "It finds the latest entries that hold every word. `coppice show ADDRESS` opens one.",
  options: { limit: { value: "N", help: "How many to show (20)" }, json },
  async run({ args, options, client }) {
    const hits = await client.call("search", {
      query: args.join(" "),
      limit: parseCount("--limit", options.limit),
    });
    const paint = paintFor(STDOUT);
    const lines = hits.map(
      ({ address, title, folder, excerpt }) =>
        `${paint("bold", address)} ${title} ${paint("dim", printable(folder))}\n  ${excerpt}`,
    );
    return report(options.json, hits, () => lines.join("\n") || "Nothing matches.");
  },
});
