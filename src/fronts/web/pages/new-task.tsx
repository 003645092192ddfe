import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { calls } from "../calls.ts";
import { useDraft, useQuery, useRetryKey } from "../hooks.ts";
import { Awaited, Notice, submitOnEnter } from "../parts.tsx";
import { agentPath, navigate } from "../route.ts";
import { toast, useAction } from "../toasts.tsx";
import { FolderField } from "./folder.tsx";

function Choices({ folder, version }: { folder: string; version: number }) {
  const { answer: models, error } = useQuery("models", { folder }, version);
  const { answer: types } = useQuery("types", { folder });
  return (
    <>
      <div class="pair">
        <label class="field">
          Type
          <select name="type">
            <option value="">general</option>
            {types?.map(({ name }) => name !== "general" && <option key={name}>{name}</option>)}
          </select>
        </label>
        <label class="field">
          Model
          <select name="model">
            <option value="">{models?.model ? `Default (${models.model})` : "Default"}</option>
            {models?.models.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      </div>
      <label class="check">
        <input type="checkbox" name="planning" />
        Plan first <small>Nothing can be edited until you leave plan mode</small>
      </label>
      <label class="check">
        <input type="checkbox" name="auto" />
        Approve for me <small>Yes wherever a rule says ask, until you next write to it</small>
      </label>
      {error ? <Awaited error={error} /> : models?.problem && <Notice text={models.problem} />}
    </>
  );
}

export function NewTaskPage(props: { folder: string }) {
  const [folder, setFolder] = useState(props.folder);
  const [prompt, setPrompt] = useDraft("task");
  const [isPending, run] = useAction();
  const retry = useRetryKey();
  const box = useRef<HTMLTextAreaElement>(null);
  const returns = useFocusCount();
  const { answer: hub } = useQuery("hub", {}, returns);
  useLayoutEffect(() => box.current?.focus(), []);

  const start = async (form: FormData) => {
    const [type, model] = ["type", "model"].map((name) => String(form.get(name)) || undefined);
    const input = { prompt, folder, type, model, planning: form.has("planning"), auto: form.has("auto") };
    const { agent, notices } = await calls.call("start", retry.keyed(input));
    setPrompt("");
    if (notices.length > 0) toast(notices.join("\n"), "attention");
    navigate(agentPath(agent.id));
  };
  return (
    <main class="page narrow">
      <header>
        <h1>New task</h1>
      </header>
      {hub?.problem && <Notice text={hub.problem} />}
      <form
        class="card form"
        onSubmit={(event) => {
          event.preventDefault();
          const form = new FormData(event.currentTarget);
          if (prompt.trim()) run(() => start(form));
        }}
      >
        <label class="field">
          Task
          <textarea
            ref={box}
            rows={6}
            placeholder="What should be done?"
            value={prompt}
            onInput={(event) => setPrompt(event.currentTarget.value)}
            onKeyDown={submitOnEnter}
          />
        </label>
        <FolderField folder={props.folder} onChange={setFolder} />
        <Choices folder={folder} version={returns} />
        <button type="submit" class="primary" disabled={isPending || !prompt.trim()}>
          Start
        </button>
      </form>
    </main>
  );
}

/** How often the user has come back to the window, perhaps from mending something in a terminal. */
function useFocusCount(): number {
  const [count, setCount] = useState(0);
  useLayoutEffect(() => {
    const onFocus = () => setCount((before) => before + 1);
    addEventListener("focus", onFocus);
    return () => removeEventListener("focus", onFocus);
  }, []);
  return count;
}
