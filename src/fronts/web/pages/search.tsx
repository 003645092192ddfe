import { useLayoutEffect, useState } from "preact/hooks";
import { oneLine, printable } from "../../../base/text.ts";
import { TabTitle } from "../attention.tsx";
import { useQuery } from "../hooks.ts";
import { Ago, Awaited, Empty, onSubmit, SearchBox } from "../parts.tsx";
import { entryPath, navigate, pathWith } from "../route.ts";

const HITS_MAX = 100;

function Excerpt({ text, matches }: { text: string; matches: string[] }) {
  if (matches.length === 0) return <span>{text}</span>;
  const pieces = text.split(new RegExp(`(${matches.map(RegExp.escape).join("|")})`, "i"));
  return <span>{pieces.map((piece, index) => (index % 2 ? <mark key={index}>{piece}</mark> : piece))}</span>;
}

function Hits({ query, version }: { query: string; version: number }) {
  const { answer: hits, error } = useQuery("search", { query, limit: HITS_MAX }, version);
  if (!hits) return <Awaited error={error} />;
  if (hits.length === 0) return <Empty title="No entry holds all of those words" />;
  return (
    <>
      <div class="card">
        {hits.map(({ address, agent, seq, title, folder, at, excerpt, matches }) => (
          <a key={address} class="row" href={entryPath(agent, seq)} data-item>
            <span class="lead">
              <strong>{oneLine(title)}</strong>
              <Excerpt text={excerpt} matches={matches} />
              <small>{printable(folder)}</small>
            </span>
            <span class="figure">
              <Ago at={at} />
            </span>
          </a>
        ))}
      </div>
      {hits.length === HITS_MAX && <p class="hint">These are the latest {HITS_MAX}. Add a word to find older ones.</p>}
    </>
  );
}

export function SearchPage({ query }: { query: string }) {
  const [typed, setTyped] = useState(query);
  const [searches, setSearches] = useState(0);
  useLayoutEffect(() => setTyped(query), [query]);
  const search = () => (typed === query ? setSearches(searches + 1) : navigate(pathWith("/search", { q: typed })));
  return (
    <main class="page">
      <TabTitle text={query.trim() ? `Search: ${oneLine(query)}` : "Search"} />
      <header>
        <h1>Search</h1>
      </header>
      <form class="inline" onSubmit={onSubmit(search)}>
        <SearchBox label="Words in any transcript" value={typed} onChange={setTyped} />
        <button type="submit">Search</button>
      </form>
      {query.trim() ? (
        <Hits query={query} version={searches} />
      ) : (
        <p class="hint">Finds the messages, commands and results that hold every word, in every project.</p>
      )}
    </main>
  );
}
