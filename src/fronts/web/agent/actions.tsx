import { plural } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { type AgentAction, actionsOf } from "../../view/labels.ts";
import { calls } from "../calls.ts";
import { Icon } from "../icons.tsx";
import { toast, useAction } from "../toasts.tsx";

type ButtonAction = Exclude<AgentAction, "send" | "diff">;

async function merge(target: string, onConflict?: "handBack"): Promise<void> {
  const { status, message, canHandBack } = await calls.call("merge", { target, onConflict });
  const handBack = { label: "Hand it back", run: () => merge(target, "handBack") };
  if (status === "conflict") toast(message, "attention", canHandBack && !onConflict ? handBack : undefined);
  else toast(message, status === "checkFailed" ? "bad" : "good");
}

/** The text is shown too, since a page has no clipboard over plain HTTP, nor long after the click. */
async function offerCopy(text: string, advice: string): Promise<void> {
  const copy = { label: "Copy", run: () => navigator.clipboard.writeText(text) };
  toast(`${advice} \`${text}\``, "attention", isSecureContext ? copy : undefined);
}

const ACTIONS: Record<ButtonAction, { label: string; hint: string; run(target: string): Promise<unknown> }> = {
  merge: { label: "Merge", hint: "Bring its changes into the files that it started from", run: merge },
  resume: {
    label: "Resume",
    hint: "Go on, with its history and files",
    run: (target) => calls.call("resume", { target }),
  },
  pause: {
    label: "Pause",
    hint: "Let its running steps finish, and start no more",
    run: (target) => calls.call("pauseWorkflow", { target }),
  },
  interrupt: {
    label: "Interrupt",
    hint: "Cut its current step short. Its children go on",
    run: (target) => calls.call("interrupt", { target }),
  },
  stop: {
    label: "Stop",
    hint: "Stop it and all below it. Deletes nothing",
    async run(target) {
      const { stopped } = await calls.call("stop", { target });
      toast(`Stopped ${plural(stopped.length, "agent")}. Nothing was deleted.`);
    },
  },
  dismiss: { label: "Dismiss", hint: "Take it off the list", run: (target) => calls.call("hide", { target }) },
  bringBack: {
    label: "Bring back",
    hint: "Put it on the list again",
    run: (target) => calls.call("hide", { target, hidden: false }),
  },
  path: {
    label: "Folder",
    hint: "Get its files for an editor. Your edits there count as its work",
    async run(target) {
      const { path, note } = await calls.call("path", { target });
      await offerCopy(path, `${note ? `${note} ` : ""}Its files are in`);
    },
  },
  shell: {
    label: "Shell",
    hint: "Get the command for a shell in its files",
    run: (target) => offerCopy(`coppice shell ${target}`, "In a terminal, run"),
  },
  close: {
    label: "Close",
    hint: "Stop it and all below it, save their work and free their worktrees",
    run: (target) => calls.call("close", { target }),
  },
};

function ActionButton({ action, target }: { action: ButtonAction; target: string }) {
  const [isPending, run] = useAction();
  const { label, hint, run: act } = ACTIONS[action];
  return (
    <button
      type="button"
      class={action === "merge" ? "primary" : undefined}
      title={hint}
      aria-busy={isPending}
      onClick={() => run(() => act(target))}
    >
      <Icon name={action} />
      {label}
    </button>
  );
}

export function Actions({ agent }: { agent: AgentView }) {
  const possible = actionsOf(agent);
  const offered = (Object.keys(ACTIONS) as ButtonAction[]).filter((action) => possible.includes(action));
  return (
    <div class="actions" data-guarded>
      {offered.map((action) => (
        <ActionButton key={action + agent.id} action={action} target={agent.id} />
      ))}
    </div>
  );
}
