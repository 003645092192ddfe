import { useState } from "preact/hooks";
import { oneLine, printable } from "../../../base/text.ts";
import { useQuery } from "../hooks.ts";
import { Ago, Awaited, Empty, onSubmit, SearchBox } from "../parts.tsx";
import { agentPath, navigate, pathWith } from "../route.ts";

const HITS_MAX = 100;

function Hits({ query }: { query: string }) {
  const { answer: hits, error } = useQuery("search", { query, limit: HITS_MAX });
  if (!hits) return <Awaited error={error} />;
  if (hits.length === 0) return <Empty title="No entry holds all of those words" />;
  const words = query.match(/[\p{L}\p{N}]+/gu) ?? [];
  const anyWord = new RegExp(`(${words.join("|")})`, "iu");
  return (
    <>
      <div class="card">
        {hits.map(({ address, agent, seq, title, folder, at, excerpt }) => (
          <a key={address} class="row" href={pathWith(agentPath(agent), { at: String(seq) })} data-item>
            <span class="lead">
              <strong>{oneLine(title)}</strong>
              <span>
                {excerpt.split(anyWord).map((piece, index) => (index % 2 ? <mark key={index}>{piece}</mark> : piece))}
              </span>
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
  return (
    <main class="page">
      <header>
        <h1>Search</h1>
      </header>
      <form class="inline" onSubmit={onSubmit(() => navigate(pathWith("/search", { q: typed })))}>
        <SearchBox label="Words in any transcript" value={typed} onChange={setTyped} />
        <button type="submit">Search</button>
      </form>
      {query.trim() ? (
        <Hits query={query} />
      ) : (
        <p class="hint">Finds the messages, commands and results that hold every word, in every project.</p>
      )}
    </main>
  );
}
