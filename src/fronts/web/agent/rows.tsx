import type { ComponentChildren } from "preact";
import { memo } from "preact/compat";
import type { Call, Result } from "../../../base/message.ts";
import { isRecord } from "../../../base/record.ts";
import { oneLine, printable } from "../../../base/text.ts";
import type { AgentView, Image } from "../../../client/api.ts";
import { badgeOf, costOf, detailOf, nameOf, type StatusBadge } from "../../view/labels.ts";
import { CUT_OFF, isTerminalOutput, type RowBody, type Status } from "../../view/transcript.ts";
import { useQuery } from "../hooks.ts";
import { Awaited, Badge, Elapsed, Fold, Sentence } from "../parts.tsx";
import { agentPath } from "../route.ts";
import { Code } from "../text/code.tsx";
import { Diff } from "../text/diff.tsx";
import { Markdown } from "../text/markdown.tsx";
import { TerminalOutput } from "../text/terminal.tsx";

const OPEN_DIFF_CHARS_MAX = 1500;

interface RowProps {
  row: RowBody;
  /** The agent whose transcript it is. */
  owner: string;
  /** The agent that a delegation started. */
  child?: AgentView;
  /** The address names this row, so it begins unfolded. */
  isLinked?: boolean;
  /** The address of an agent that a status names. */
  pathOf?: (id: string) => string;
}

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

function Output({ result: { tool, diff, text, images } }: { result: Result }) {
  if (diff) return <Diff patch={diff} />;
  return (
    <>
      {text && (isTerminalOutput(tool) ? <TerminalOutput text={text} /> : <pre>{printable(text)}</pre>)}
      <Images images={images} />
    </>
  );
}

function WholeOutput({ target, seq }: { target: string; seq: number }) {
  const { answer, error } = useQuery("entry", { target, seq });
  return answer?.body.kind === "result" ? <Output result={answer.body} /> : <Awaited error={error} />;
}

function CallRow({ row, owner, isLinked }: RowProps & { row: { kind: "call" } }) {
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
    <Fold class="call" summary={summary} isOpenAtFirst={isLinked || isChecklist || isShortDiff}>
      {!result?.diff && !isChecklist && <Input call={call} />}
      {row.clipped && resultSeq ? <WholeOutput target={owner} seq={resultSeq} /> : result && <Output result={result} />}
    </Fold>
  );
}

/** `children` are its figures, such as its cost. */
export function DelegationCard(props: {
  href: string;
  title: string;
  detail: string;
  badge?: StatusBadge;
  children: ComponentChildren;
}) {
  return (
    <a class="delegation row" href={props.href}>
      <span class="lead">
        <strong>{props.title}</strong>
        <small>{props.detail}</small>
      </span>
      <small>{props.children}</small>
      {props.badge && <Badge {...props.badge} />}
    </a>
  );
}

function Delegation({ id, child }: { id: string; child?: AgentView }) {
  if (!child) return <a href={agentPath(id)}>Started {id}</a>;
  const detail = [oneLine(child.type), detailOf(child)].filter(Boolean).join(" · ");
  return (
    <DelegationCard href={agentPath(id)} title={nameOf(child)} detail={detail} badge={badgeOf(child)}>
      <Elapsed agent={child} /> · {costOf(child)}
    </DelegationCard>
  );
}

function StatusRow({ row, isLinked, pathOf = agentPath }: RowProps & { row: Status }) {
  const { heading, tone, text, literal, cause, facts, agentId, minor } = row;
  const body = text && (literal ? <TerminalOutput text={text} /> : <Markdown text={text} />);
  if (minor) {
    return (
      <Fold class="aside" summary={<span>{heading}</span>} isOpenAtFirst={isLinked}>
        {body}
      </Fold>
    );
  }
  return (
    <article class={`status ${tone}`}>
      <header>{agentId ? <a href={pathOf(agentId)}>{heading}</a> : heading}</header>
      {cause && <Sentence text={cause} />}
      {facts ? (
        <div class="beside">
          {body && (
            <div>
              <h3 class="section">What it says</h3>
              {body}
            </div>
          )}
          <div class="seen">
            <h3 class="section">What Coppice saw</h3>
            {facts.map((fact) => (
              <p key={fact}>{printable(fact)}</p>
            ))}
          </div>
        </div>
      ) : (
        body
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

export const RowView = memo(({ row, owner, child, isLinked, pathOf }: RowProps) => {
  switch (row.kind) {
    case "user":
      return (
        <div class="user">
          <p class="plain">{printable(row.text)}</p>
          <Images images={row.images} />
        </div>
      );
    case "text":
      return (
        <>
          <Markdown text={row.text} />
          {row.cutOff && <small>{CUT_OFF}</small>}
        </>
      );
    case "reasoning":
      return <Reasoning text={row.text} />;
    case "call":
      return <CallRow row={row} owner={owner} isLinked={isLinked} />;
    case "delegation":
      return <Delegation id={row.agentId} child={child} />;
    case "status":
      return <StatusRow row={row} owner={owner} isLinked={isLinked} pathOf={pathOf} />;
  }
});
