import { useEffect, useState } from "preact/hooks";
import { printable } from "../../../base/text.ts";
import type { AnswerOf } from "../../../client/api.ts";
import { TabTitle } from "../attention.tsx";
import { usePolling, useQuery, useSettled } from "../hooks.ts";
import { Awaited, Notice } from "../parts.tsx";
import { navigate, pathWith } from "../route.ts";
import { FolderField } from "./folder.tsx";

type Settings = AnswerOf<"settings">["settings"];

function textOf(value: unknown): string {
  if (value === null) return "none";
  return typeof value === "string" ? value : JSON.stringify(value);
}

function Section({ name, settings, isIgnored }: { name: string; settings: Settings; isIgnored?: boolean }) {
  return (
    <section aria-label={name}>
      <h2 class="section">{name}</h2>
      <div class={`card ${isIgnored ? "ignored" : ""}`}>
        {settings.map(({ key, value, source }, index) => (
          <div key={index} class="setting">
            <code>{printable(key)}</code>
            <code class="value">{printable(textOf(value))}</code>
            {source === "default" ? <span class="badge plain">default</span> : <small>{printable(source)}</small>}
          </div>
        ))}
      </div>
    </section>
  );
}

export function SettingsPage({ folder }: { folder: string }) {
  const [typed, setTyped] = useState(folder);
  const settled = useSettled(typed.trim());
  useEffect(() => {
    if (settled && settled !== folder) navigate(pathWith("/settings", { folder: settled }), { replace: true });
  }, [settled]);
  const { answer, error } = useQuery("settings", { folder }, usePolling());
  const sections = Map.groupBy(answer?.settings ?? [], ({ key }) => /^(\w+)\./.exec(key)?.[1] ?? "general");
  return (
    <main class="page">
      <TabTitle text="Settings" />
      <header>
        <h1>Settings</h1>
      </header>
      <p class="hint">What a task in this folder gets, and where each value comes from. Secrets are masked.</p>
      <FolderField folder={typed} onChange={setTyped} />
      {!answer && <Awaited error={error} />}
      {answer?.notices.map((text) => (
        <Notice key={text} text={text} />
      ))}
      {answer && answer.ignored.length > 0 && (
        <Section name="Ignored until the project is trusted" settings={answer.ignored} isIgnored />
      )}
      {[...sections]
        .toSorted(([a], [b]) => Number(b === "general") - Number(a === "general"))
        .map(([name, settings]) => (
          <Section key={name} name={name} settings={settings} />
        ))}
    </main>
  );
}
