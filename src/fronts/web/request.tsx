import { useState } from "preact/hooks";
import { printable } from "../../base/text.ts";
import type { Answer, Ask, RequestView } from "../../client/api.ts";
import { askerOf, parseAnswer } from "../view/requests.ts";
import { calls } from "./calls.ts";
import { Ago, onSubmit, Sentence, useShowMore } from "./parts.tsx";
import { agentPath } from "./route.ts";
import { Diff } from "./text/diff.tsx";
import { useAction } from "./toasts.tsx";

const REQUESTS_SHOWN = 20;

interface AskProps<Kind> {
  ask: Extract<Ask, { kind: Kind }>;
  give(answer: Answer | undefined): void;
}

function Permission({ ask, give }: AskProps<"permission">) {
  const [reason, setReason] = useState("");
  const grants = ask.grants.map(({ tool, pattern }) => `${tool} ${pattern}`);
  return (
    <>
      <Sentence text={ask.reason} />
      {/^(edit|write|agent_merge)$/.test(ask.tool) ? <Diff patch={ask.detail} /> : <pre>{printable(ask.detail)}</pre>}
      <div class="choices">
        <button type="button" class="primary" onClick={() => give({ kind: "once" })}>
          Allow once
        </button>
        {grants.length > 0 && (
          <button type="button" onClick={() => give({ kind: "always" })}>
            Always in this tree
          </button>
        )}
        <form onSubmit={onSubmit(() => give(parseAnswer(ask, `no ${reason}`)))}>
          <input
            aria-label="Why not"
            placeholder="Why not (optional)"
            value={reason}
            onInput={(event) => setReason(event.currentTarget.value)}
          />
          <button type="submit">Deny</button>
        </form>
      </div>
      {grants.length > 0 && (
        <p class="hint">
          Always allows <code>{printable(grants.join(", "))}</code>
        </p>
      )}
    </>
  );
}

function Question({ ask, give }: AskProps<"question">) {
  const [text, setText] = useState("");
  return (
    <>
      <p>{printable(ask.text)}</p>
      <div class="choices">
        {ask.options.map((option) => (
          <button key={option} type="button" onClick={() => give({ kind: "text", text: option })}>
            {printable(option)}
          </button>
        ))}
        <form onSubmit={onSubmit(() => give({ kind: "text", text }))}>
          <input
            aria-label="Your answer"
            placeholder="Your answer"
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
          <button type="submit" class="primary" disabled={!text.trim()}>
            Answer
          </button>
          <button type="button" class="quiet" onClick={() => give({ kind: "no" })}>
            Decline
          </button>
        </form>
      </div>
    </>
  );
}

function Request({ request }: { request: RequestView }) {
  const [isPending, run] = useAction();
  const { ask, id } = request;
  const give = (answer?: Answer) => answer && run(() => calls.call("answer", { request: id, answer }));
  return (
    <fieldset class="request" aria-label="Request" aria-keyshortcuts="a" tabIndex={-1} disabled={isPending}>
      <header>
        <strong>{ask.kind === "permission" ? "Permission" : "Question"}</strong>
        <a href={agentPath(request.agent)}>{askerOf(request)}</a>
        <Ago at={request.createdAt} />
      </header>
      {ask.kind === "permission" ? <Permission ask={ask} give={give} /> : <Question ask={ask} give={give} />}
    </fieldset>
  );
}

/** The next request takes the place of an answered one, and the second half of a double click must not answer it. */
function ignoreRepeat(event: MouseEvent): void {
  if (event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}

export function Requests({ requests }: { requests: RequestView[] }) {
  const [shown, more] = useShowMore(requests, REQUESTS_SHOWN);
  if (requests.length === 0) return null;
  return (
    <section class="requests" aria-label="Waiting for you" onClickCapture={ignoreRepeat}>
      {shown.map((request) => (
        <Request key={request.id} request={request} />
      ))}
      {more}
    </section>
  );
}
