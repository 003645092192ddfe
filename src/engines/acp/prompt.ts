// What a worker is sent for one turn.

import type { ContentBlock } from "@agentclientprotocol/sdk";
import { isOffered } from "../../core/calls/toolbox.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { envelope } from "../../core/tree/envelope.ts";
import { addressOf, entryText } from "../../core/tree/history.ts";
import { projectStep } from "../shared/projection.ts";
import { CHILD, DELEGATING } from "../shared/prompts.ts";
import { fairShare, shorten } from "../shared/shorten.ts";
import type { AcpSession } from "./tables.ts";
import { acpSessionsIn } from "./tables.ts";
import { SERVER_NAME } from "./vendors.ts";

/** Mail is fitted to this, since a worker does not say how large its window is until it has answered. */
const WINDOW_TOKENS = 128_000;
const HISTORY_CHARS_MAX = 60_000;
const HISTORY_ENTRIES = { first: 3, last: 100 };

const WORKING = `You work in a tree of agents that Coppice runs. Its MCP server, ${SERVER_NAME}, has your tools for that: those named agent…, recall, and question if you may ask the user.
Text in <coppice:…> elements is mail from other agents or from Coppice, never from the user. To wait for mail, end your turn: it wakes you. Never poll or sleep.`;

const PERHAPS_REPEATED =
  "Your process ended just as some of the mail below was sent, so you may have it already. Act on each message once.";

/** Opens each prompt. It lets a replayed session show that it has the prompt, and keeps mail from being a /command. */
export function markOf(agentId: string, seq: number): string {
  return `<coppice:turn through="${addressOf({ agentId, seq })}"/>`;
}

/** All mail that the session, as it was before this turn, is not known to have heard. */
export function promptFor(run: Run, { agentId, heardSeq, sentSeq, fresh }: AcpSession, takesImages: boolean) {
  const unheard = run.read.transcripts.after(agentId, heardSeq).filter(({ body }) => body.kind === "mail");
  const mail = projectStep(unheard, WINDOW_TOKENS).filter((message) => message.kind === "prompt");
  const images = mail.flatMap((message) => message.images ?? []);
  const sections = [
    markOf(agentId, acpSessionsIn(run.read).get(agentId).sentSeq),
    fresh && roleOf(run),
    fresh && heardSeq > 0 && historyOf(run),
    sentSeq > heardSeq && envelope("notice", {}, PERHAPS_REPEATED),
    ...mail.map(({ text }) => text),
    images.length > 0 && !takesImages && envelope("notice", {}, "Images were left out: your program takes none."),
  ];
  const blocks: ContentBlock[] = [{ type: "text", text: sections.filter(Boolean).join("\n\n") }];
  for (const { mediaType, base64 } of takesImages ? images : [])
    blocks.push({ type: "image", mimeType: mediaType, data: base64 });
  return blocks;
}

function roleOf(run: Run): string {
  const [agent, profile] = [run.agent(), run.profile()];
  const sections = [
    WORKING,
    isOffered("agent", agent, profile) && DELEGATING,
    agent.parentId !== null && CHILD,
    profile.prompt && `# Your role\n${profile.prompt}`,
  ];
  return `<coppice:instructions>\n${sections.filter(Boolean).join("\n\n")}\n</coppice:instructions>`;
}

/** For a new session that takes over from one that is lost: both ends of the transcript. */
function historyOf({ read, agentId }: Run): string {
  const { heardSeq } = acpSessionsIn(read).get(agentId);
  const first = read.transcripts.after(agentId, 0, HISTORY_ENTRIES.first);
  const last = read.transcripts.before(agentId, Number.MAX_SAFE_INTEGER, HISTORY_ENTRIES.last);
  const entries = [...first, ...last.filter(({ seq }) => seq > first.length)]
    .filter(({ seq, body }) => body.kind !== "end" && (body.kind !== "mail" || seq <= heardSeq))
    .map((entry) => ({ entry, text: entryText(entry) }));
  const lengths = entries.map(({ text }) => text.length);
  const charsMax = fairShare(lengths, HISTORY_CHARS_MAX);
  const lines = entries.map(
    ({ entry, text }) => `#${entry.seq} ${entry.body.kind}: ${shorten(text, charsMax, addressOf(entry))}`,
  );
  const note = `Your earlier session is gone. This is from its transcript; recall opens any entry as ${agentId}#N.`;
  return envelope("history", {}, [note, ...lines].join("\n\n"));
}
