import { printable } from "../../../base/text.ts";
import { useQuery } from "../hooks.ts";
import { Awaited, Notice } from "../parts.tsx";
import { navigate, pathWith } from "../route.ts";
import { FolderField } from "./folder.tsx";

export function SettingsPage({ folder }: { folder: string }) {
  const { answer, error } = useQuery("settings", { folder });
  const sections = Map.groupBy(answer?.settings ?? [], ({ key }) => /^(\w+)\./.exec(key)?.[1] ?? "general");
  return (
    <main class="page">
      <header>
        <h1>Settings</h1>
      </header>
      <p class="hint">What a task in this folder gets, and where each value comes from. Secrets are masked.</p>
      <FolderField key={folder} folder={folder} onChange={(to) => navigate(pathWith("/settings", { folder: to }))} />
      {!answer && <Awaited error={error} />}
      {answer?.notices.map((text) => (
        <Notice key={text} text={text} />
      ))}
      {[...sections]
        .toSorted(([a], [b]) => Number(b === "general") - Number(a === "general"))
        .map(([section, settings]) => (
          <section key={section} aria-label={section}>
            <h2 class="section">{section}</h2>
            <div class="card">
              {settings.map(({ key, value, source }, index) => (
                <div key={index} class="setting">
                  <code>{printable(key)}</code>
                  <code class="value">{printable(typeof value === "string" ? value : JSON.stringify(value))}</code>
                  {source === "default" ? <span class="badge plain">default</span> : <small>{printable(source)}</small>}
                </div>
              ))}
            </div>
          </section>
        ))}
    </main>
  );
}
