import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { printable } from "../../base/text.ts";
import type { Answer, Ask, RequestView } from "../../client/api.ts";
import { askerOf, denial, describeGrants, showsDiff } from "../view/requests.ts";
import { calls } from "./calls.ts";
import { Ago, onSubmit, Sentence, useShowMore } from "./parts.tsx";
import { agentPath } from "./route.ts";
import { useStored } from "./stored.ts";
import { Diff } from "./text/diff.tsx";
import { useAction } from "./toasts.tsx";

const REQUESTS_SHOWN = 20;

interface AskProps<Kind> {
  ask: Extract<Ask, { kind: Kind }>;
  /** While there is any, the buttons that would drop it are off. */
  text: string;
  setText(text: string): void;
  give(answer: Answer): void;
}

/** What is asked. It scrolls so that the buttons stay in view, and says so while some of it is out of sight below. */
function Asked({ children }: { children: ComponentChildren }) {
  const box = useRef<HTMLDivElement>(null);
  const [hasMore, setHasMore] = useState(false);
  const look = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    setHasMore(scrollHeight - scrollTop - clientHeight > 4);
  };
  useLayoutEffect(() => {
    const observer = new ResizeObserver(look);
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  return (
    <div class="asked">
      <div ref={box} onScroll={look}>
        {children}
      </div>
      {hasMore && <small>Scroll to read the rest</small>}
    </div>
  );
}

function TextBox({
  label,
  hint,
  text,
  setText,
}: { label: string; hint?: string } & Pick<AskProps<never>, "text" | "setText">) {
  return (
    <input
      aria-label={label}
      placeholder={hint ?? label}
      value={text}
      onInput={(event) => setText(event.currentTarget.value)}
    />
  );
}

function Permission({ ask, give, text, setText }: AskProps<"permission">) {
  const grants = describeGrants(ask);
  const hasText = text.trim() !== "";
  return (
    <>
      <Asked>
        <Sentence text={ask.reason} />
        {showsDiff(ask) ? <Diff patch={ask.detail} /> : <pre>{printable(ask.detail)}</pre>}
        {grants && (
          <p class="hint">
            Always allows <code>{printable(grants)}</code>
          </p>
        )}
      </Asked>
      {hasText && <p class="hint">Words go only with Deny. Clear them to allow.</p>}
      <div class="choices" data-guarded>
        <button type="button" class="primary" disabled={hasText} onClick={() => give({ kind: "once" })}>
          Allow once
        </button>
        {grants && (
          <button type="button" disabled={hasText} onClick={() => give({ kind: "always" })}>
            Always in this tree
          </button>
        )}
        <form onSubmit={onSubmit(() => give(denial(text)))}>
          <TextBox label="Why not" hint="Why not (optional)" text={text} setText={setText} />
          <button type="submit">Deny</button>
        </form>
      </div>
    </>
  );
}

function Question({ ask, give, text, setText }: AskProps<"question">) {
  const hasText = text.trim() !== "";
  return (
    <>
      <Asked>
        <p>{printable(ask.text)}</p>
      </Asked>
      <div class="choices" data-guarded>
        {ask.options.map((option) => (
          <button key={option} type="button" disabled={hasText} onClick={() => give({ kind: "text", text: option })}>
            {printable(option)}
          </button>
        ))}
        <form onSubmit={onSubmit(() => give({ kind: "text", text }))}>
          <TextBox label="Your answer" text={text} setText={setText} />
          <button type="submit" class="primary" disabled={!hasText}>
            Answer
          </button>
          <button type="button" class="quiet" onClick={() => give(denial(text))}>
            Decline
          </button>
        </form>
      </div>
    </>
  );
}

function Request({ request }: { request: RequestView }) {
  const { ask, id } = request;
  const [isPending, run] = useAction();
  const [text, setText] = useStored(`answer ${id}`, "");
  const give = (answer: Answer) => run(() => calls.call("answer", { request: id, answer }));
  const shared = { text, setText, give };
  return (
    <fieldset class="request" aria-label="Request" aria-keyshortcuts="a" tabIndex={-1} aria-busy={isPending}>
      <header>
        <strong>{ask.kind === "permission" ? "Permission" : "Question"}</strong>
        <a href={agentPath(request.agent)}>{askerOf(request)}</a>
        <Ago at={request.createdAt} />
      </header>
      {ask.kind === "permission" ? <Permission ask={ask} {...shared} /> : <Question ask={ask} {...shared} />}
    </fieldset>
  );
}

export function Requests({ requests }: { requests: RequestView[] }) {
  const [shown, more] = useShowMore(requests, REQUESTS_SHOWN);
  if (requests.length === 0) return null;
  return (
    <section class="requests" aria-label="Waiting for you">
      {shown.map((request) => (
        <Request key={request.id} request={request} />
      ))}
      {more}
    </section>
  );
}
