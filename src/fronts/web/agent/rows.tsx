import { memo } from "preact/compat";
import { formatUsd } from "../../../base/format.ts";
import type { Call, Result } from "../../../base/message.ts";
import { isRecord } from "../../../base/record.ts";
import { oneLine, printable } from "../../../base/text.ts";
import type { AgentView, Image } from "../../../client/api.ts";
import { badgeOf, detailOf, nameOf } from "../../view/labels.ts";
import type { Row, Status } from "../../view/transcript.ts";
import { useQuery } from "../hooks.ts";
import { Awaited, Badge, Elapsed, Fold } from "../parts.tsx";
import { agentPath } from "../route.ts";
import { Code } from "../text/code.tsx";
import { Diff } from "../text/diff.tsx";
import { Markdown } from "../text/markdown.tsx";

const OPEN_DIFF_CHARS_MAX = 1500;

function Images({ images = [] }: { images?: Image[] }) {
  return (
    <>
      {images.map(({ mediaType, base64 }, index) => (
        <img key={index} src={`data:${mediaType};base64,${base64}`} alt={`Attachment ${index + 1}`} />
      ))}
    </>
  );
}

function Input({ call: { input } }: { call: Call }) {
  const { command, ...rest } = isRecord(input) ? input : {};
  const isCommand = typeof command === "string" && Object.keys(rest).length === 0;
  return (
    <pre class="input">
      <Code text={isCommand ? command : (JSON.stringify(input, null, 2) ?? "")} language={isCommand ? "sh" : "json"} />
    </pre>
  );
}

function Output({ result: { diff, text, images } }: { result: Result }) {
  if (diff) return <Diff patch={diff} />;
  return (
    <>
      {text && <pre>{printable(text)}</pre>}
      <Images images={images} />
    </>
  );
}

function WholeOutput({ target, seq }: { target: string; seq: number }) {
  const { answer, error } = useQuery("entry", { target, seq });
  return answer?.body.kind === "result" ? <Output result={answer.body} /> : <Awaited error={error} />;
}

function CallRow({ row, owner }: { row: Extract<Row, { kind: "call" }>; owner: string }) {
  const { call, result, resultSeq } = row;
  const [name, ...subject] = row.summary.split(" ");
  const failure = result?.exitCode ? `exit ${result.exitCode}` : result?.isError && "failed";
  const summary = (
    <>
      <strong>{name}</strong>
      <code>{subject.join(" ")}</code>
      {failure && <span class="bad">{failure}</span>}
      {!result && <span class="spinner" role="img" aria-label="Not finished" />}
    </>
  );
  const isChecklist = name === "todo" && result && !result.isError;
  const isShortDiff = (result?.diff?.length ?? Infinity) <= OPEN_DIFF_CHARS_MAX;
  return (
    <Fold class="call" summary={summary} isOpenAtFirst={isChecklist || isShortDiff}>
      {!result?.diff && !isChecklist && <Input call={call} />}
      {row.clipped && resultSeq ? <WholeOutput target={owner} seq={resultSeq} /> : result && <Output result={result} />}
    </Fold>
  );
}

function Delegation({ id, child }: { id: string; child?: AgentView }) {
  if (!child) return <a href={agentPath(id)}>Started {id}</a>;
  return (
    <a class="delegation row" href={agentPath(id)}>
      <span class="lead">
        <strong>{nameOf(child)}</strong>
        <small>{[oneLine(child.type), detailOf(child)].filter(Boolean).join(" · ")}</small>
      </span>
      <small>
        <Elapsed agent={child} /> · {formatUsd(child.total.usd)}
      </small>
      <Badge {...badgeOf(child)} />
    </a>
  );
}

function StatusRow({ status: { heading, tone, text, facts, agentId, minor } }: { status: Status }) {
  if (minor) {
    return (
      <Fold class="aside" summary={<span>{heading}</span>}>
        <Markdown text={text} />
      </Fold>
    );
  }
  return (
    <article class={`status ${tone}`}>
      <header>{agentId ? <a href={agentPath(agentId)}>{heading}</a> : heading}</header>
      {facts ? (
        <div class="beside">
          <div>
            <h3 class="section">What it says</h3>
            {text ? <Markdown text={text} /> : <p class="hint">Nothing more.</p>}
          </div>
          <div class="seen">
            <h3 class="section">What Coppice saw</h3>
            {facts.map((fact) => (
              <p key={fact}>{printable(fact)}</p>
            ))}
          </div>
        </div>
      ) : (
        text && <Markdown text={text} />
      )}
    </article>
  );
}

export function Reasoning({ text }: { text: string }) {
  return (
    <Fold class="aside" summary={<span>Thinking: {oneLine(text, 140)}</span>}>
      <Markdown text={text} />
    </Fold>
  );
}

/** `owner` is the agent whose transcript it is, and `child` the agent that a delegation started. */
export const RowView = memo(({ row, owner, child }: { row: Row; owner: string; child?: AgentView }) => {
  switch (row.kind) {
    case "user":
      return (
        <div class="user">
          <p class="plain">{printable(row.text)}</p>
          <Images images={row.images} />
        </div>
      );
    case "text":
      return <Markdown text={row.text} />;
    case "reasoning":
      return <Reasoning text={row.text} />;
    case "call":
      return <CallRow row={row} owner={owner} />;
    case "delegation":
      return <Delegation id={row.agentId} child={child} />;
    case "status":
      return <StatusRow status={row} />;
  }
});
