import { useLayoutEffect, useState } from "preact/hooks";
import { messageOf } from "../../base/refusal.ts";
import type { Tone } from "../view/labels.ts";
import { Icon } from "./icons.tsx";
import { Sentence } from "./parts.tsx";

const SHOWN_MS = 6000;

interface Toast {
  text: string;
  tone: Tone;
  /** The next step, as a button. */
  offer?: { label: string; run(): Promise<unknown> };
}

let show: (toast?: Toast) => void;

/** Says how an action went. Bad news stays until it is dismissed, or until the next action. */
export function toast(text: string, tone: Tone = "good", offer?: Toast["offer"]): void {
  show({ text, tone, offer });
}

/** Runs one action at a time, and shows its refusal. */
export function useAction(): [isPending: boolean, run: (action: () => Promise<unknown>) => void] {
  const [isPending, setPending] = useState(false);
  const run = (action: () => Promise<unknown>) => {
    if (isPending) return;
    setPending(true);
    show(undefined);
    action()
      .catch((error) => toast(messageOf(error), "bad"))
      .finally(() => setPending(false));
  };
  return [isPending, run];
}

export function Toasts() {
  const [shown, setShown] = useState<Toast>();
  const [, run] = useAction();
  const offer = shown?.offer;
  show = setShown;
  useLayoutEffect(() => {
    if (shown?.tone !== "good") return;
    const timer = setTimeout(() => setShown(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div class="toasts" role="status">
      {shown && (
        <div class={`toast ${shown.tone}`}>
          <Sentence text={shown.text} />
          {offer && (
            <button type="button" onClick={() => run(offer.run)}>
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
