import { useState } from "preact/hooks";
import { formatUsd } from "../../../base/format.ts";
import { plural, printable } from "../../../base/text.ts";
import type { AnswerOf, RequestView } from "../../../client/api.ts";
import { listed } from "../../view/agents.ts";
import { badgeOf, detailOf, nameOf } from "../../view/labels.ts";
import { useQuery } from "../hooks.ts";
import { Icon } from "../icons.tsx";
import { Ago, Awaited, Badge, Empty, SearchBox, Sentence } from "../parts.tsx";
import { Requests } from "../request.tsx";
import { agentPath, pathWith } from "../route.ts";

const TREES_SHOWN = 100;
const TREES_MAX = 10_000;

type Tree = AnswerOf<"trees">[number];

function TreeRow({ tree: { root, agents, busy, needsInput, spokenAt } }: { tree: Tree }) {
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
      <Badge {...badgeOf(needsInput > 0 ? { ...root, state: "needs_input" } : root)} />
      <span class="figure wide-only">{formatUsd(root.total.usd)}</span>
      <span class="figure wide-only">
        <Ago at={spokenAt} />
      </span>
    </a>
  );
}

function Project({ folder, trees }: { folder: string; trees: Tree[] }) {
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

/** `version` changes whenever any agent does. */
export function TreesPage({ requests, version }: { requests: RequestView[]; version: number }) {
  const [query, setQuery] = useState("");
  const [limit, setLimit] = useState(TREES_SHOWN);
  const { answer: trees, error } = useQuery("trees", { everywhere: true, limit }, version);
  const found = new Set(listed(trees?.map(({ root }) => root) ?? [], { query, showHidden: true }));
  const projects = Map.groupBy(trees?.filter(({ root }) => found.has(root)) ?? [], ({ folder }) => folder);
  return (
    <main class="page">
      <header>
        <h1>Trees</h1>
        <SearchBox label="Filter trees" value={query} onChange={setQuery} />
      </header>
      <Requests requests={requests} />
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
      {query.trim() && (
        <a class="more" href={pathWith("/search", { q: query })}>
          Search all transcripts for “{query}”
        </a>
      )}
      {trees?.length === limit && limit < TREES_MAX && (
        <button type="button" class="quiet more" onClick={() => setLimit(limit * 10)}>
          Show older trees
        </button>
      )}
    </main>
  );
}
