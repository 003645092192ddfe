// What the list of an OpenCode server and the page of one conversation share.
import type { AnswerOf } from "../../../client/api.ts";
import type { Branch } from "../../view/opencode.ts";
import { calls } from "../calls.ts";
import { Sentence } from "../parts.tsx";
import { toast, useAction } from "../toasts.tsx";

export interface Watched {
  server: string;
  watch?: AnswerOf<"opencode">;
  error?: unknown;
  branches: Map<string, Branch>;
  /** Changes each time that the server is read again. */
  beat?: number;
  onSteered(): void;
}

/** Its holder must be `data-guarded`. */
export function Steering({ watched, branch }: { watched: Watched; branch: Branch }) {
  const { server, onSteered } = watched;
  const [isPending, run] = useAction();
  const steer = async (action: "stop" | "background") => {
    const { message, stillBusy } = await calls
      .call("steerOpenCode", { server, id: branch.id, action })
      .finally(onSteered);
    toast(message, stillBusy.length > 0 ? "attention" : "good");
  };
  const button = (action: "stop" | "background", label: string) => (
    <button type="button" aria-busy={isPending} onClick={() => run(() => steer(action))}>
      {label}
    </button>
  );
  return (
    <>
      {branch.canBackground && button("background", "Send to background")}
      {branch.canStop && button("stop", "Stop")}
    </>
  );
}

/** Stands above the page, so that no scrolling hides it. */
export function StaleWarning({ watched: { watch } }: { watched: Watched }) {
  if (!watch?.stale) return null;
  const { cause, readAt } = watch.stale;
  return (
    <div class="lost" role="alert">
      <Sentence text={`${cause} This is how things stood at ${new Date(readAt).toLocaleString()}.`} />
    </div>
  );
}
