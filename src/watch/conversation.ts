// A conversation as a person reads it, in one shape for both generations of OpenCode. Its text is raw.
import type { Call, Image, Result } from "../base/message.ts";
import type { Outcome, Session } from "./evidence.ts";

/** A call that gives work to a sub-agent. */
export interface Task {
  kind: "task";
  title: string;
  /** Absent if the call started none, or has not yet. */
  child?: string;
  isBackground: boolean;
  error?: string;
}

export type ConversationItem =
  | { kind: "user"; text: string; images: Image[] }
  | { kind: "text" | "reasoning"; text: string }
  /** `result` is missing while the call is open. */
  | { kind: "call"; call: Call; result?: Result }
  | Task
  /** What a sub-agent gave back. OpenCode stores that of a background one as if the user had written it. */
  | { kind: "handBack"; child: string; state: Outcome; text: string }
  /** Whatever else OpenCode or a plugin told the model. */
  | { kind: "notice"; heading: string; text: string }
  /** A reply that did not end as it should. */
  | { kind: "failure"; isAborted: boolean; text: string };

export interface Message {
  id: string;
  at: number;
  entries: ConversationItem[];
}

export interface Page {
  /** Oldest first. */
  messages: Message[];
  /** The cursor of the page before, if there may be one. */
  earlier?: string;
}

/** A hand-back's own words, without the tags that OpenCode puts around them. */
export function unwrap(text: string): string {
  const [, inner = text] = /^<(?:task|subagent) [^\n]*>\n(.*)<\/(?:task|subagent)>\s*$/s.exec(text) ?? [];
  const [, answer = inner] = /^(?:<summary>[^\n]*\n)?<task_\w+>\n(.*)<\/task_\w+>\s*$/s.exec(inner) ?? [];
  return answer.trim();
}

/** OpenCode's patches begin with a banner that says no more than their file headers do. */
export function withoutBanner(patch: string): string {
  return patch.replace(/^Index: .*\n=+\n/gm, "");
}

/** A user's message. Images are shown, and other attachments named. */
export function promptOf(
  text: string,
  files: { name: string; mediaType: string; base64?: string }[],
): ConversationItem[] {
  const images: Image[] = [];
  const lines = text ? [text] : [];
  for (const { name, mediaType, base64 } of files) {
    if (base64 && mediaType.startsWith("image/")) images.push({ mediaType, base64 });
    else lines.push(`Attached: ${name}`);
  }
  return lines.length + images.length > 0 ? [{ kind: "user", text: lines.join("\n"), images }] : [];
}

/** The tasks of one reply stand together, and what their children gave back follows. */
export function handBacksLast(entries: ConversationItem[]): ConversationItem[] {
  return entries.toSorted((a, b) => Number(a.kind === "handBack") - Number(b.kind === "handBack"));
}

/** The calls that may have started a child, but do not say which. */
export function unnamedTasks({ messages }: Page): { task: Task; at: number }[] {
  return messages.flatMap(({ at, entries }) =>
    entries.flatMap((task) => (task.kind === "task" && !task.child ? { task, at } : [])),
  );
}

/** OpenCode 2 records a call's child only when the call returns, but gives the child the call's title. */
export function nameChildren(page: Page, children: Session[]): void {
  const entries = page.messages.flatMap((message) => message.entries);
  const taken = new Set(entries.map((entry) => entry.kind === "task" && entry.child));
  const oldestFirst = children.toSorted((a, b) => a.createdAt - b.createdAt);
  for (const { task, at } of unnamedTasks(page)) {
    const until = page.messages.find((message) => message.at > at && message.entries.some(isTask))?.at ?? Infinity;
    const isOfThatReply = ({ createdAt }: Session) => createdAt >= at && createdAt < until;
    task.child = oldestFirst.find(
      (each) => each.title === task.title && isOfThatReply(each) && !taken.has(each.id),
    )?.id;
    taken.add(task.child);
  }
}

function isTask({ kind }: ConversationItem): boolean {
  return kind === "task";
}
