import { useRef } from "preact/hooks";
import { plural, printable } from "../../../base/text.ts";
import { matchesQuery } from "../../view/agents.ts";
import { badgeOfTree, costOf, detailOf, nameOf, type TreeSummary } from "../../view/labels.ts";
import type { LiveTree } from "../../view/live.ts";
import { TabTitle } from "../attention.tsx";
import { useQuery } from "../hooks.ts";
import { Icon } from "../icons.tsx";
import { Ago, Awaited, Badge, Empty, SearchBox, Sentence } from "../parts.tsx";
import { Requests } from "../request.tsx";
import { agentPath, pathWith } from "../route.ts";
import { inVisit, useStored } from "../stored.ts";

const TREES_SHOWN = 100;
const TREES_MAX = 10_000;

function TreeRow({ tree }: { tree: TreeSummary }) {
  const { root, agents, busy, spokenAt } = tree;
  const facts = [
    agents > 1 ? plural(agents - 1, "sub-agent") : "No sub-agents",
    agents > 1 && busy > 0 && `${busy} busy`,
    detailOf(root),
  ];
  return (
    <a class="row" href={agentPath(root.id)} data-item>
      <span class="lead">
        <strong>{nameOf(root)}</strong>
        <small>{facts.filter(Boolean).join(" · ")}</small>
      </span>
      <Badge {...badgeOfTree(tree)} />
      <span class="figure wide-only">{costOf(root)}</span>
      <span class="figure wide-only">
        <Ago at={spokenAt} />
      </span>
    </a>
  );
}

function Project({ folder, trees }: { folder: string; trees: TreeSummary[] }) {
  return (
    <section aria-label={folder}>
      <header class="project">
        <Icon name="folder" />
        <h2>{printable(folder.split("/").at(-1) || folder)}</h2>
        <small class="wide-only">{printable(folder)}</small>
        <a href={pathWith("/settings", { folder })}>Settings</a>
        <a href={pathWith("/new", { folder })}>New task here</a>
      </header>
      <div class="card">
        {trees.map((tree) => (
          <TreeRow key={tree.root.id} tree={tree} />
        ))}
      </div>
    </section>
  );
}

function isFound(tree: TreeSummary, query: string): boolean {
  const { id, name, title, type } = tree.root;
  return matchesQuery(query, [id, name, title, type, tree.folder, badgeOfTree(tree).label]);
}

/** `version` changes whenever any agent does. */
export function TreesPage({ all, version }: { all: LiveTree; version: number }) {
  const [query, setQuery] = useStored(inVisit("filter"), "");
  const [limit, setLimit] = useStored(inVisit("limit"), TREES_SHOWN);
  const isFiltered = query.trim() !== "";
  // A filter looks at every tree. That list is long, so it is asked for again only when a badge may have changed.
  const input = { everywhere: true, limit: isFiltered ? TREES_MAX : Math.min(limit + 1, TREES_MAX) };
  const states = Array.from(all.agents.values(), ({ state, hidden, workspace }) => [
    state,
    hidden,
    workspace.unmerged,
  ]).join();
  const { answer, error } = useQuery("trees", input, isFiltered ? states : version);
  const last = useRef(answer);
  const trees = answer ?? (error ? undefined : last.current);
  last.current = trees;
  const found = trees?.filter((tree) => isFound(tree, query)) ?? [];
  const projects = Map.groupBy(found.slice(0, limit), ({ folder }) => folder);
  return (
    <main class="page">
      <TabTitle text="Trees" />
      <header>
        <h1>Trees</h1>
        <SearchBox label="Filter trees" value={query} onChange={setQuery} />
      </header>
      <Requests requests={all.requests} />
      {!trees && <Awaited error={error} />}
      {trees?.length === 0 && (
        <Empty title="Nothing has run yet">
          <Sentence text='Start a task here, or with `coppice run "task"`. It and every agent below it will show up live.' />
          <a class="button primary" href="/new">
            Start a task
          </a>
        </Empty>
      )}
      {[...projects].map(([folder, members]) => (
        <Project key={folder} folder={folder} trees={members} />
      ))}
      {isFiltered && answer && found.length === 0 && <p class="hint more">No tree matches.</p>}
      {isFiltered && (
        <a class="more" href={pathWith("/search", { q: query })}>
          Search all transcripts for “{query}”
        </a>
      )}
      {found.length > limit && (
        <button type="button" class="quiet more" onClick={() => setLimit(limit * 10)}>
          Show older trees
        </button>
      )}
    </main>
  );
}
