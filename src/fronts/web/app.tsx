import { useEffect } from "preact/hooks";
import { hasCode } from "../../base/refusal.ts";
import type { AnswerOf } from "../../client/api.ts";
import { summaryOf } from "../view/agents.ts";
import { isBusy } from "../view/labels.ts";
import { LiveTree } from "../view/live.ts";
import { AgentPage } from "./agent/page.tsx";
import { Notifier, RequestCount, TabTitle } from "./attention.tsx";
import { calls } from "./calls.ts";
import { useLive, useQuery } from "./hooks.ts";
import { Icon } from "./icons.tsx";
import { KeyHelp } from "./keys.tsx";
import { NewTaskPage } from "./pages/new-task.tsx";
import { OpenCodePage } from "./pages/opencode.tsx";
import { SearchPage } from "./pages/search.tsx";
import { SettingsPage } from "./pages/settings.tsx";
import { TreesPage } from "./pages/trees.tsx";
import { Awaited, Empty, Sentence } from "./parts.tsx";
import { agentPath, currentVisit, openCodePath, useAddress } from "./route.ts";
import { Toasts, useExpiringRefusal } from "./toasts.tsx";

type Hub = AnswerOf<"hub">;

function Page({ address, hub, all, version }: { address: URL; hub?: Hub; all: LiveTree; version: number }) {
  const [, section, id = "", tab = "", view = ""] = address.pathname.split("/");
  const query = address.searchParams;
  if (section === "") return <TreesPage all={all} version={version} />;
  if (section === "agents" && id) return <AgentPage id={id} tab={tab} seq={Number(query.get("at")) || undefined} />;
  if (section === "search") return <SearchPage query={query.get("q") ?? ""} />;
  if (!hub) return <Awaited />;
  const folder = query.get("folder") ?? undefined;
  const server = hub.opencode.find((each) => openCodePath(each) === `/${section}/${id}`);
  if (section === "new") return <NewTaskPage key={currentVisit()} asked={folder} usual={hub.folder} />;
  if (section === "settings") return <SettingsPage key={currentVisit()} folder={folder ?? hub.folder} />;
  if (server) return <OpenCodePage key={server} server={server} id={tab} tab={view} />;
  return (
    <Empty title="There is no such page">
      <TabTitle text="No such page" />
      <a href="/">See all trees</a>
    </Empty>
  );
}

function TopBar({ path, all, servers }: { path: string; all: LiveTree; servers: string[] }) {
  const { needsInput, agents, workflows } = summaryOf([...all.agents.values()]);
  const links = [
    ["/", "Trees"],
    ["/search", "Search"],
    ["/settings", "Settings"],
    ...servers.map((server) => [openCodePath(server), servers.length > 1 ? new URL(server).host : "OpenCode"]),
  ];
  const workflow = [...all.agents.values()].findLast((agent) => agent.engine === "workflow" && isBusy(agent));
  return (
    <header class="top">
      <a class="brand" href="/" aria-keyshortcuts="h" aria-label="Coppice">
        <img src="/assets/icon.svg" alt="" />
        <span class="wide-only">Coppice</span>
      </a>
      <nav aria-label="Pages">
        {links.map(([href, label]) => (
          <a key={href} href={href} aria-current={href === path ? "page" : undefined}>
            {label}
          </a>
        ))}
      </nav>
      {agents && <span class="working wide-only">{agents}</span>}
      {workflow && (
        <a class="working wide-only" href={agentPath(workflow.id)} aria-keyshortcuts="w">
          {workflows}
        </a>
      )}
      {needsInput && (
        <a class="badge attention" href="/" aria-label={needsInput}>
          <span class="wide-only">{needsInput}</span>
          <span class="narrow-only">? {all.requests.length}</span>
        </a>
      )}
      <Notifier requests={all.requests} />
      <KeyHelp />
      <a class="button primary" href="/new" aria-keyshortcuts="n" aria-label="New task">
        <Icon name="plus" />
        <span class="wide-only">New task</span>
      </a>
    </header>
  );
}

export function App() {
  const address = useAddress();
  const { live: all, version, error } = useLive(() => new LiveTree(calls), "all");
  const { answer: hub } = useQuery("hub", {}, address.pathname);
  const isLost = all.link === "lost";
  useExpiringRefusal(address.pathname);
  useEffect(() => (isLost ? () => void dispatchEvent(new Event("reconnect")) : undefined), [isLost]);
  if (hasCode(error, "unauthorized")) {
    return (
      <main class="locked">
        <img src="/assets/icon.svg" alt="" />
        <Empty title="This browser is not signed in">
          <Sentence text="Run `coppice web` in a terminal, and open the link that it prints." />
        </Empty>
      </main>
    );
  }
  return (
    <RequestCount.Provider value={all.requests.length}>
      <TopBar path={address.pathname} all={all} servers={hub?.opencode ?? []} />
      {isLost && !error && (
        <div class="lost" role="alert">
          <Sentence text="Lost the daemon, so this may be out of date. Run `coppice web` to start it again." />
        </div>
      )}
      {error ? <Awaited error={error} /> : <Page address={address} hub={hub} all={all} version={version} />}
      <Toasts />
    </RequestCount.Provider>
  );
}
