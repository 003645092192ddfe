import { oneLine } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { isBusy } from "../../view/labels.ts";
import { calls } from "../calls.ts";
import { Icon } from "../icons.tsx";
import { onSubmit, submitOnEnter } from "../parts.tsx";
import { sendOnce, useStored } from "../stored.ts";
import { useAction } from "../toasts.tsx";

export function Composer({ agent, onSent }: { agent: AgentView; onSent(): void }) {
  const [text, setText] = useStored(`to ${agent.id}`, "");
  const [isPending, run] = useAction();
  const send = async () => {
    await sendOnce(`to ${agent.id}`, { to: agent.id, text }, (keyed) => calls.call("send", keyed));
    setText(undefined);
    onSent();
  };
  const leavePlanMode = () => calls.call("configure", { target: agent.id, planning: false });
  const whom = agent.name ? oneLine(agent.name, 30) : "this agent";
  return (
    <>
      {agent.planning && (
        <p class="hint planning" data-guarded>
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
