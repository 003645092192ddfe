import { oneLine } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { isBusy } from "../../view/labels.ts";
import { calls } from "../calls.ts";
import { useDraft, useRetryKey } from "../hooks.ts";
import { Icon } from "../icons.tsx";
import { onSubmit, submitOnEnter } from "../parts.tsx";
import { useAction } from "../toasts.tsx";

export function Composer({ agent, onSent }: { agent: AgentView; onSent(text: string): void }) {
  const [text, setText] = useDraft(`to ${agent.id}`);
  const [isPending, run] = useAction();
  const retry = useRetryKey();
  const send = async () => {
    await calls.call("send", retry.keyed({ to: agent.id, text }));
    retry.done();
    setText("");
    onSent(text);
  };
  const leavePlanMode = () => calls.call("configure", { target: agent.id, planning: false });
  const whom = agent.name ? oneLine(agent.name, 30) : "this agent";
  return (
    <>
      {agent.planning && (
        <p class="hint planning">
          Plan mode: nothing can be edited.
          <button type="button" onClick={() => run(leavePlanMode)}>
            Leave plan mode
          </button>
        </p>
      )}
      <form class="composer" onSubmit={onSubmit(() => text.trim() && run(send))}>
        <textarea
          rows={1}
          aria-label="Message"
          aria-keyshortcuts="i"
          placeholder={isBusy(agent) ? `Steer ${whom}…` : `Write to ${whom}…`}
          readOnly={isPending}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={submitOnEnter}
        />
        <button type="submit" class="primary" aria-label="Send" disabled={isPending || !text.trim()}>
          <Icon name="send" />
        </button>
      </form>
    </>
  );
}
