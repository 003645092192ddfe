import { useState } from "preact/hooks";
import { printable } from "../../../base/text.ts";
import type { AgentView, AnswerOf } from "../../../client/api.ts";
import { describeOpened, inputOf, stepsOf } from "../../view/pull-request.ts";
import { calls } from "../calls.ts";
import { useQuery } from "../hooks.ts";
import { Awaited, Notice, onSubmit, Sentence } from "../parts.tsx";
import { inVisit, useDraft, useStored } from "../stored.ts";
import { useAction } from "../toasts.tsx";

type Plan = AnswerOf<"planPullRequest">;
type Edits = Partial<Pick<Plan, "title" | "body" | "branch" | "draft">>;

function Form({ plan, onOpen }: { plan: Plan; onOpen(plan: Plan): Promise<void> }) {
  const [edits, keep] = useDraft<Edits>(`pull request ${plan.id}`, {});
  const [isPending, run] = useAction();
  const shown = { ...plan, ...edits };
  const edit = (key: keyof Edits) => (event: { currentTarget: { value: string } }) =>
    keep({ ...edits, [key]: event.currentTarget.value });
  const open = async () => {
    await onOpen(shown);
    keep(undefined);
  };
  return (
    <form class="pull-request" onSubmit={onSubmit(() => run(open))}>
      <label class="field">
        Title
        <input required value={shown.title} onInput={edit("title")} />
      </label>
      <label class="field">
        Branch
        <input required value={shown.branch} onInput={edit("branch")} />
      </label>
      <label class="field">
        Description
        <textarea rows={10} value={shown.body} onInput={edit("body")} />
      </label>
      <label class="check">
        <input type="checkbox" checked={shown.draft} onChange={() => keep({ ...edits, draft: !shown.draft })} />
        Open it as a draft
      </label>
      <ol>
        {stepsOf(shown).map((step, index) => (
          <li key={index}>{printable(step)}</li>
        ))}
      </ol>
      {plan.warnings.length > 0 && <Notice text={plan.warnings.join("\n")} />}
      <div class="actions" data-guarded>
        <button key={plan.contentId} type="submit" class="primary" aria-busy={isPending}>
          Push and open
        </button>
      </div>
    </form>
  );
}

export function PullRequest({ agent }: { agent: AgentView }) {
  const [opened, setOpened] = useStored<AnswerOf<"openPullRequest"> | undefined>(inVisit("opened"), undefined);
  // A try may be refused because the work has changed, so each is followed by a new plan.
  const [tries, setTries] = useState(0);
  const { answer: plan, error } = useQuery("planPullRequest", { target: agent.id }, `${agent.state} ${tries}`);
  const open = (shown: Plan) =>
    calls
      .call("openPullRequest", inputOf(shown))
      .then(setOpened)
      .finally(() => setTries(tries + 1));
  return (
    <div class="view sheet">
      {opened && (
        <div class="notice good opened" role="note">
          <Sentence text={describeOpened(opened)} />
          <a href={opened.url} target="_blank" rel="noreferrer">
            {opened.url}
          </a>
        </div>
      )}
      {!opened && (plan ? <Form plan={plan} onOpen={open} /> : <Awaited error={error} />)}
    </div>
  );
}
