import { useRef } from "preact/hooks";
import { type Branch, badgeOfRow, countsOf, hasWork, totalOf } from "../../view/opencode.ts";
import { Icon } from "../icons.tsx";
import { Ago, Badge, SearchBox } from "../parts.tsx";
import { openCodePath } from "../route.ts";
import { inVisit, useStored } from "../stored.ts";
import { outline, ROWS_SHOWN } from "./outline.ts";
import { Steering, type Watched } from "./parts.tsx";

const INDENTS_MAX = 4;

interface RowProps {
  watched: Watched;
  branch: Branch;
  depth: number;
  isOpen: boolean;
  onToggle(): void;
}

function Row({ watched, branch, depth, isOpen, onToggle }: RowProps) {
  const { id, parent, title, type, directory, state, evidence, children } = branch;
  const cost = children.length > 0 ? `${totalOf(branch)} in all` : totalOf(branch);
  const facts = [...countsOf(branch), cost, type, parent === null && directory];
  return (
    <article class="watched" style={{ "--depth": Math.min(depth, INDENTS_MAX) }} aria-label={title}>
      {children.length > 0 && (
        <button type="button" class="quiet toggle" aria-label="Sub-agents" aria-expanded={isOpen} onClick={onToggle}>
          <Icon name="chevron" />
        </button>
      )}
      <div class="about">
        <a href={openCodePath(watched.server, id)} data-item>
          <strong>{title}</strong>
        </a>
        {state !== "idle" && <p>{evidence}</p>}
        <small>
          {facts.filter(Boolean).map((fact) => `${fact} · `)}
          <Ago at={branch.updatedAt} />
        </small>
      </div>
      <div class="standing" data-guarded>
        <Badge {...badgeOfRow(branch)} />
        <Steering watched={watched} branch={branch} />
      </div>
    </article>
  );
}

/** The trees below `top`, or else all of the server's, with a filter. */
export function Trees({ watched, top }: { watched: Watched; top?: Branch }) {
  const all = [...watched.branches.values()];
  const tops = top?.children ?? all.filter(({ parent }) => parent === null);
  const size = top?.below.all ?? all.length;
  const running = top?.below.running ?? all.filter(({ state }) => state === "running").length;
  const [query, setQuery] = useStored(inVisit("filter"), "");
  const [isBusyOnly, setBusyOnly] = useStored(inVisit("running"), false);
  // What is folded among all rows must not hide what a filter finds.
  const [limits, setLimits] = useStored<Record<string, number>>(inVisit(`limits ${isBusyOnly} ${query}`), {});
  const { current: seen } = useRef({ isFoldedAtFirst: size > ROWS_SHOWN, worked: new Set<string>() });
  for (const { id } of all.filter(hasWork)) seen.worked.add(id);
  const lines = outline(tops, { query, isBusyOnly, limits, ...seen });
  const show = (parent: string, limit: number) => setLimits({ ...limits, [parent]: limit });
  const choose = (isWanted: boolean) => {
    seen.worked.clear();
    setBusyOnly(isWanted);
  };
  return (
    <>
      <div class="inline">
        <SearchBox label={top ? "Find a sub-agent" : "Filter conversations"} value={query} onChange={setQuery} />
        <div class="switch">
          <button type="button" aria-pressed={!isBusyOnly} onClick={() => choose(false)}>
            All {size}
          </button>
          <button type="button" aria-pressed={isBusyOnly} onClick={() => choose(true)}>
            Running {running}
          </button>
        </div>
      </div>
      <div class="card watched-list">
        {lines.map((line) =>
          line.kind === "row" ? (
            <Row
              key={line.branch.id}
              {...line}
              watched={watched}
              onToggle={() => show(line.branch.id, line.isOpen ? 0 : ROWS_SHOWN)}
            />
          ) : (
            <div key={`more ${line.parent}`} class="watched" style={{ "--depth": Math.min(line.depth, INDENTS_MAX) }}>
              <button type="button" class="quiet" onClick={() => show(line.parent, line.limit * 4)}>
                Show more ({line.left} left)
              </button>
            </div>
          ),
        )}
      </div>
      {lines.length === 0 && <p class="hint more">Nothing matches.</p>}
    </>
  );
}
