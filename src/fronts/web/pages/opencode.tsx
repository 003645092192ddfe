import { useRef, useState } from "preact/hooks";
import { formatUsd } from "../../../base/format.ts";
import type { AnswerOf } from "../../../client/api.ts";
import { treeRows } from "../../view/agents.ts";
import type { StatusBadge } from "../../view/labels.ts";
import { calls } from "../calls.ts";
import { useNow, useQuery } from "../hooks.ts";
import { Ago, Awaited, Badge, Empty, Notice } from "../parts.tsx";
import { navigate } from "../route.ts";
import { useAction } from "../toasts.tsx";

const REFRESH_MS = 2000;

type Row = AnswerOf<"opencode">["rows"][number];

const BADGES: Record<Row["state"], Omit<StatusBadge, "label">> = {
  running: { symbol: "●", tone: "busy" },
  idle: { symbol: "○", tone: "plain" },
  completed: { symbol: "✓", tone: "good" },
  failed: { symbol: "✗", tone: "bad" },
  cancelled: { symbol: "■", tone: "plain" },
  interrupted: { symbol: "!", tone: "attention" },
  unknown: { symbol: "?", tone: "attention" },
};

function Conversation(props: { server: string; row: Row; depth: number; onSteered(): void }) {
  const { server, row, depth } = props;
  const [isPending, run] = useAction();
  const facts = [row.type, depth === 0 && row.directory, row.usd !== null && formatUsd(row.usd)];
  const button = (action: "stop" | "background", label: string) => (
    <button
      type="button"
      aria-busy={isPending}
      onClick={() => run(() => calls.call("steerOpenCode", { server, id: row.id, action }).finally(props.onSteered))}
    >
      {label}
    </button>
  );
  return (
    <article class="row nested wraps" style={{ "--depth": Math.min(depth, 6) }} aria-label={row.title}>
      <span class="lead">
        <strong>{row.title}</strong>
        <span>{row.evidence}</span>
        <small>
          {facts.filter(Boolean).map((fact) => `${fact} · `)}
          <Ago at={row.updatedAt} />
        </small>
      </span>
      {row.canBackground && button("background", "Send to background")}
      {row.canStop && button("stop", "Stop")}
      <Badge {...BADGES[row.state]} label={row.state} />
    </article>
  );
}

/** Rows come with the latest active first. Here each keeps its place among those already shown, and new ones go on top. */
function useSteadyOrder(rows: Row[] | undefined): Row[] {
  const places = useRef(new Map<string, number>());
  if (!rows) return [];
  const placeOf = ({ id }: Row) => places.current.get(id) ?? -1;
  const ordered = rows.toSorted((a, b) => placeOf(a) - placeOf(b));
  places.current = new Map(ordered.map(({ id }, place) => [id, place]));
  return ordered;
}

export function OpenCodePage({ server }: { server: string }) {
  const [steered, setSteered] = useState(0);
  const beat = Math.floor(useNow(REFRESH_MS) / REFRESH_MS);
  const { answer, error } = useQuery("opencode", { server }, `${beat} ${steered}`);
  const rows = useSteadyOrder(answer?.rows);
  const [, run] = useAction();
  const forget = () => calls.call("forgetOpenCode", { server }).then(() => navigate("/"));
  return (
    <main class="page">
      <header>
        <h1>OpenCode {answer?.version}</h1>
        <button type="button" onClick={() => run(forget)}>
          Stop watching
        </button>
      </header>
      <p class="hint">
        The conversations of <code>{server}</code>. The record is OpenCode's, so each state comes with its evidence.
      </p>
      {!answer && <Awaited error={error} />}
      {answer?.notices.map((text) => (
        <Notice key={text} text={text} />
      ))}
      {answer?.rows.length === 0 && <Empty title="That server has no conversations" />}
      <div class="card" data-guarded>
        {treeRows(rows).map(({ agent: row, depth }) => (
          <Conversation
            key={row.id}
            server={server}
            row={row}
            depth={depth}
            onSteered={() => setSteered(steered + 1)}
          />
        ))}
      </div>
    </main>
  );
}
