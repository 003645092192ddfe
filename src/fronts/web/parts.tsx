// Small pieces that several pages use.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { formatDuration } from "../../base/format.ts";
import { messageOf } from "../../base/refusal.ts";
import { printable } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { badgeOf, elapsedMs, isBusy, type StatusBadge } from "../view/labels.ts";
import { type Query, useNow } from "./hooks.ts";
import { Icon } from "./icons.tsx";

export function Badge({ label, symbol, tone }: StatusBadge) {
  return (
    <span class={`badge ${tone}`}>
      <span aria-hidden="true">{symbol}</span>
      {label}
    </span>
  );
}

export function Mark({ agent }: { agent: AgentView }) {
  const { symbol, tone } = badgeOf(agent);
  return (
    <span class={`mark ${tone}`} aria-hidden="true">
      {symbol}
    </span>
  );
}

export function Elapsed({ agent }: { agent: AgentView }) {
  return <span>{formatDuration(elapsedMs(agent, useNow(isBusy(agent) ? 1000 : undefined)))}</span>;
}

export function Ago({ at }: { at: number }) {
  const minutes = Math.floor((useNow(60_000) - at) / 60_000);
  const date = new Date(at);
  const hours = Math.floor(minutes / 60);
  const recent = minutes < 1 ? "just now" : hours < 1 ? `${minutes}m ago` : `${hours}h ago`;
  return <time dateTime={date.toISOString()}>{hours < 24 ? recent : date.toLocaleDateString()}</time>;
}

/** One of Coppice's own messages, in which backticks mark commands. */
export function Sentence({ text }: { text: string }) {
  const pieces = printable(text).split(/`([^`\n]+)`/);
  return <p class="sentence">{pieces.map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece))}</p>;
}

export function Notice({ text, tone = "attention" }: { text: string; tone?: "attention" | "bad" }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "note"}>
      <Sentence text={text} />
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** In place of what has not come: why it will not, or else that it is on its way. */
export function Awaited({ error }: Query<unknown>) {
  if (error) return <Notice tone="bad" text={messageOf(error)} />;
  return <p class="loading">Loading…</p>;
}

export function SearchBox(props: { label: string; value: string; onChange(value: string): void }) {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={props.label}
        placeholder={props.label}
        aria-keyshortcuts="/"
        value={props.value}
        onInput={(event) => props.onChange(event.currentTarget.value)}
      />
    </label>
  );
}

/** The start of a list that may be too long to draw at once, and a button for more of it if there is any. */
export function useShowMore<Item>(items: Item[], step: number): [Item[], ComponentChildren] {
  const [count, setCount] = useState(step);
  const more = items.length > count && (
    <button type="button" class="quiet more" onClick={() => setCount(count * 2)}>
      Show more ({items.length - count} left)
    </button>
  );
  return [items.slice(0, count), more];
}

/** What it holds is drawn only while it is open. */
export function Fold(props: {
  class: string;
  summary: ComponentChildren;
  isOpenAtFirst?: boolean;
  children: ComponentChildren;
}) {
  const [chosen, choose] = useState<boolean>();
  const isOpen = chosen ?? props.isOpenAtFirst ?? false;
  return (
    <details
      class={`fold ${props.class}`}
      open={isOpen}
      onToggle={({ currentTarget: { open } }) => open !== isOpen && choose(open)}
    >
      <summary>
        <Icon name="chevron" />
        {props.summary}
      </summary>
      {isOpen && props.children}
    </details>
  );
}

/** For a text box's `keydown`. Enter sends where there is a keyboard with a Shift key for new lines. */
export function submitOnEnter(event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): void {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}

/** For a form's `submit`. */
export function onSubmit(action: () => void): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    action();
  };
}
