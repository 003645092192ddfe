import { plural } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { type AgentAction, actionsOf } from "../../view/labels.ts";
import { calls } from "../calls.ts";
import { Icon } from "../icons.tsx";
import { mergeUnseen } from "../review/merging.tsx";
import { toast, useAction } from "../toasts.tsx";

type ButtonAction = Exclude<AgentAction, "send" | "diff" | "pr">;

/** The text is shown too, since a page has no clipboard over plain HTTP, nor long after the click. */
async function offerCopy(text: string, advice: string): Promise<void> {
  const copy = { label: "Copy", run: () => navigator.clipboard.writeText(text) };
  toast(`${advice} \`${text}\``, "attention", isSecureContext ? copy : undefined);
}

const ACTIONS: Record<ButtonAction, { label: string; hint: string; run(agent: AgentView): Promise<unknown> }> = {
  merge: { label: "Merge", hint: "Bring its changes into the files that it started from", run: mergeUnseen },
  resume: {
    label: "Resume",
    hint: "Go on, with its history and files",
    run: ({ id: target }) => calls.call("resume", { target }),
  },
  pause: {
    label: "Pause",
    hint: "Let its running steps finish, and start no more",
    run: ({ id: target }) => calls.call("pauseWorkflow", { target }),
  },
  interrupt: {
    label: "Interrupt",
    hint: "Cut its current step short. Its children go on",
    run: ({ id: target }) => calls.call("interrupt", { target }),
  },
  stop: {
    label: "Stop",
    hint: "Stop it and all below it. Deletes nothing",
    async run({ id: target }) {
      const { stopped } = await calls.call("stop", { target });
      toast(`Stopped ${plural(stopped.length, "agent")}. Nothing was deleted.`);
    },
  },
  dismiss: { label: "Dismiss", hint: "Take it off the list", run: ({ id: target }) => calls.call("hide", { target }) },
  bringBack: {
    label: "Bring back",
    hint: "Put it on the list again",
    run: ({ id: target }) => calls.call("hide", { target, hidden: false }),
  },
  path: {
    label: "Folder",
    hint: "Get its files for an editor. Your edits there count as its work",
    async run({ id: target }) {
      const { path, note } = await calls.call("path", { target });
      await offerCopy(path, `${note ? `${note} ` : ""}Its files are in`);
    },
  },
  shell: {
    label: "Shell",
    hint: "Get the command for a shell in its files",
    run: ({ id: target }) => offerCopy(`coppice shell ${target}`, "In a terminal, run"),
  },
  close: {
    label: "Close",
    hint: "Stop it and all below it, save their work and free their worktrees",
    run: ({ id: target }) => calls.call("close", { target }),
  },
};

function ActionButton({ action, agent }: { action: ButtonAction; agent: AgentView }) {
  const [isPending, run] = useAction();
  const { label, hint, run: act } = ACTIONS[action];
  return (
    <button
      type="button"
      class={action === "merge" ? "primary" : undefined}
      title={hint}
      aria-busy={isPending}
      onClick={() => run(() => act(agent))}
    >
      <Icon name={action} />
      {label}
    </button>
  );
}

/** A view that shows the work has a button of its own, which takes just what it shows. */
const SHOWING_WORK = ["changes", "compare", "pr"];

export function Actions({ agent, tab }: { agent: AgentView; tab: string }) {
  const possible = actionsOf(agent).filter((action) => action !== "merge" || !SHOWING_WORK.includes(tab));
  const offered = (Object.keys(ACTIONS) as ButtonAction[]).filter((action) => possible.includes(action));
  return (
    <div class="actions" data-guarded>
      {offered.map((action) => (
        <ActionButton key={action + agent.id} action={action} agent={agent} />
      ))}
    </div>
  );
}
