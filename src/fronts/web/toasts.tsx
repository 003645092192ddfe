import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/refusal.ts";
import type { Tone } from "../view/labels.ts";
import { Icon } from "./icons.tsx";
import { Sentence } from "./parts.tsx";

const SHOWN_MS = 6000;

interface Toast {
  text: string;
  tone: Tone;
  isRefusal?: true;
  /** The next step, as a button. */
  offer?: { label: string; run(): Promise<unknown> };
}

let show: (next: Toast | undefined | ((shown?: Toast) => Toast | undefined)) => void = () => undefined;

/** Says how an action went. Bad news stays until it is dismissed, or until the next action. */
export function toast(text: string, tone: Tone = "good", offer?: Toast["offer"]): void {
  show({ text, tone, offer });
}

/** Runs one action at a time, and shows its refusal. */
export function useAction(): [isPending: boolean, run: (action: () => Promise<unknown>) => void] {
  const [isPending, setPending] = useState(false);
  // State would change only at the next drawing, which a second key press can come before.
  const isRunning = useRef(false);
  const run = (action: () => Promise<unknown>) => {
    if (isRunning.current) return;
    isRunning.current = true;
    setPending(true);
    show(undefined);
    action()
      .catch((error) => show({ text: messageOf(error), tone: "bad", isRefusal: true }))
      .finally(() => {
        isRunning.current = false;
        setPending(false);
      });
  };
  return [isPending, run];
}

function dropRefusal(): void {
  show((shown) => (shown?.isRefusal ? undefined : shown));
}

addEventListener("reconnect", dropRefusal);

/** Takes a refusal off the screen when `cause`, which is what it may have come from, changes. */
export function useExpiringRefusal(cause: unknown): void {
  useLayoutEffect(dropRefusal, [cause]);
}

export function Toasts() {
  const [shown, setShown] = useState<Toast>();
  const [, run] = useAction();
  const offer = shown?.offer;
  show = setShown;
  useLayoutEffect(() => {
    if (shown?.tone !== "good" && shown?.tone !== "plain") return;
    const timer = setTimeout(() => setShown(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div class="toasts" role="status" data-guarded>
      {shown && (
        <div class={`toast ${shown.tone}`}>
          <Sentence text={shown.text} />
          {offer && (
            <button key={shown.text} type="button" onClick={() => run(offer.run)}>
              {offer.label}
            </button>
          )}
          <button type="button" class="quiet" aria-label="Close the message" onClick={() => setShown(undefined)}>
            <Icon name="cross" />
          </button>
        </div>
      )}
    </div>
  );
}
