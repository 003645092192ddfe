import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { expand } from "../../view/commands.ts";
import { TabTitle } from "../attention.tsx";
import { calls } from "../calls.ts";
import { WithCommandMenu } from "../command-menu.tsx";
import { usePolling, useQuery, useSettled } from "../hooks.ts";
import { Awaited, Notice, onSubmit, submitOnEnter } from "../parts.tsx";
import { agentPath, navigate } from "../route.ts";
import { sendOnce, useDraft } from "../stored.ts";
import { toast, useAction, useExpiringRefusal } from "../toasts.tsx";
import { FolderField } from "./folder.tsx";

/** An empty `type` or `model` means the default. */
const BLANK = {
  prompt: "",
  folder: undefined as string | undefined,
  type: "",
  model: "",
  planning: false,
  auto: false,
};

type Task = typeof BLANK;

interface SelectProps {
  label: string;
  /** What no choice means. */
  usual: string;
  names: string[];
  value: string;
  onChange(value: string): void;
}

/** What was chosen stays chosen, even where this folder lacks it. Start then says so. */
function Select({ label, usual, names, value, onChange }: SelectProps) {
  return (
    <label class="field">
      {label}
      <select value={value} onInput={(event) => onChange(event.currentTarget.value)}>
        <option value="">{usual}</option>
        {[...new Set([...names, value])].filter(Boolean).map((name) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}

function Choices({ task, folder, change }: { task: Task; folder: string; change(patch: Partial<Task>): void }) {
  const [hasProblem, setHasProblem] = useState(false);
  const version = usePolling(hasProblem);
  const { answer: hub } = useQuery("hub", {}, version);
  const { answer: models, error } = useQuery("models", { folder }, version);
  const { answer: types = [] } = useQuery("types", { folder });
  const noModel = task.model ? undefined : models?.problem;
  const problem = hub?.problem ?? (error ? String(error) : noModel);
  useLayoutEffect(() => setHasProblem(problem !== undefined), [problem]);
  useExpiringRefusal(problem);
  return (
    <>
      <div class="pair">
        <Select
          label="Type"
          usual="general"
          names={types.map(({ name }) => name).filter((name) => name !== "general")}
          value={task.type}
          onChange={(type) => change({ type })}
        />
        <Select
          label="Model"
          usual={models?.model ? `Default (${models.model})` : "Default"}
          names={models?.models.map(({ name }) => name) ?? []}
          value={task.model}
          onChange={(model) => change({ model })}
        />
      </div>
      <label class="check">
        <input type="checkbox" checked={task.planning} onChange={() => change({ planning: !task.planning })} />
        Plan first <small>Nothing can be edited until you leave plan mode</small>
      </label>
      <label class="check">
        <input type="checkbox" checked={task.auto} onChange={() => change({ auto: !task.auto })} />
        Approve for me <small>Yes wherever a rule says ask, until you next write to it</small>
      </label>
      {hub?.problem && <Notice text={hub.problem} />}
      {error ? <Awaited error={error} /> : noModel && <Notice text={noModel} />}
    </>
  );
}

/** The folder is the one that the address has `asked` for, else that of the unsent task, else the `usual` one. */
export function NewTaskPage({ asked, usual }: { asked?: string; usual: string }) {
  const [task, setTask] = useDraft("task", BLANK);
  const [isPending, run] = useAction();
  const box = useRef<HTMLTextAreaElement>(null);
  const typed = asked ?? task.folder ?? usual;
  const folder = useSettled(typed.trim());
  const change = (patch: Partial<Task>) => setTask({ ...task, folder: typed, ...patch });
  const moveTo = (to: string) => {
    change({ folder: to });
    if (asked !== undefined) navigate("/new", { replace: true });
  };
  useLayoutEffect(() => box.current?.focus(), []);

  const start = async () => {
    const input = { ...task, folder: typed.trim(), type: task.type || undefined, model: task.model || undefined };
    const expanded = await expand(calls, { text: input.prompt, folder: input.folder, type: input.type });
    const { title, type, model } = expanded.start;
    const filled = { prompt: expanded.text, title, type: input.type ?? type, model: input.model ?? model };
    const started = await sendOnce("task", input, (keyed) => calls.call("start", { ...keyed, ...filled }));
    const notices = [...expanded.notices, ...started.notices];
    setTask(undefined);
    if (notices.length > 0) toast(notices.join("\n"), "attention");
    navigate(agentPath(started.agent.id));
  };
  return (
    <main class="page narrow">
      <TabTitle text="New task" />
      <header>
        <h1>New task</h1>
      </header>
      <form class="card form" onSubmit={onSubmit(() => task.prompt.trim() && run(start))}>
        <WithCommandMenu
          where={{ folder: folder || usual }}
          text={task.prompt}
          setText={(prompt) => change({ prompt })}
        >
          <label class="field">
            Task
            <textarea
              ref={box}
              rows={6}
              placeholder="What should be done?"
              value={task.prompt}
              onInput={(event) => change({ prompt: event.currentTarget.value })}
              onKeyDown={submitOnEnter}
            />
          </label>
        </WithCommandMenu>
        <FolderField folder={typed} onChange={moveTo} />
        <Choices task={task} folder={folder || usual} change={change} />
        <button type="submit" class="primary" disabled={isPending || !task.prompt.trim()}>
          Start
        </button>
      </form>
    </main>
  );
}
