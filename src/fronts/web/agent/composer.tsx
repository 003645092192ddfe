import { oneLine } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { expand } from "../../view/commands.ts";
import { isBusy } from "../../view/labels.ts";
import { calls } from "../calls.ts";
import { WithCommandMenu } from "../command-menu.tsx";
import { Icon } from "../icons.tsx";
import { onSubmit, submitOnEnter } from "../parts.tsx";
import { sendOnce, useDraft } from "../stored.ts";
import { toast, useAction } from "../toasts.tsx";

export function Composer({ agent, onSent }: { agent: AgentView; onSent(): void }) {
  const [text, setText] = useDraft(`to ${agent.id}`, "");
  const [isPending, run] = useAction();
  const send = async () => {
    const { text: prompt, notices } = await expand(calls, { text, target: agent.id });
    await sendOnce(`to ${agent.id}`, { to: agent.id, text }, (keyed) => calls.call("send", { ...keyed, text: prompt }));
    if (notices.length > 0) toast(notices.join("\n"), "attention");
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
      <WithCommandMenu where={{ target: agent.id }} text={text} setText={setText}>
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
      </WithCommandMenu>
    </>
  );
}
