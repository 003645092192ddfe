// Siblings' work side by side, of which one is kept.
import { useState } from "preact/hooks";
import { plural, printable } from "../../../base/text.ts";
import type { AgentView, Outcome } from "../../../client/api.ts";
import { describeNothing } from "../../view/changes.ts";
import { badgeOf, costOf, isBusy, nameOf } from "../../view/labels.ts";
import { calls } from "../calls.ts";
import { useQuery } from "../hooks.ts";
import { Awaited, Badge, Elapsed, Empty } from "../parts.tsx";
import { agentPath } from "../route.ts";
import { useStored } from "../stored.ts";
import { Files, LineCounts } from "../text/diff.tsx";
import { toast, useAction } from "../toasts.tsx";
import { Notices, useChanges, useMerge } from "./merging.tsx";

const CHOSEN_AT_FIRST = 3;
/** Each costs a look at its worktree every two seconds. */
const CHOSEN_MAX = 6;

/** The agent and its siblings that have worktrees, or else its children that do. None if there is only one. */
export function comparableWith(agent: AgentView, agents: AgentView[]): AgentView[] {
  const under = (id: string | null) =>
    agents.filter(({ parent, workspace }) => parent !== null && parent === id && workspace.kind === "worktree");
  const siblings = agent.workspace.kind === "worktree" ? under(agent.parent) : [];
  return [siblings, under(agent.id)].find((group) => group.length > 1) ?? [];
}

function Check({ check }: { check: Outcome["facts"]["check"] }) {
  if (!check) return <span class="hint">None was run</span>;
  return (
    <details>
      <summary>
        <span class={check.passed ? "good" : "bad"}>{check.passed ? "Passed" : "Failed"}</span>{" "}
        <code>{printable(check.command)}</code>
      </summary>
      <pre>{printable(check.output) || "It printed nothing."}</pre>
    </details>
  );
}

function Figures({ agent, outcome }: { agent: AgentView; outcome?: Outcome | null }) {
  const urls = agent.services.flatMap((service) => service.urls);
  return (
    <dl>
      <dt>Model</dt>
      <dd>{printable(agent.model)}</dd>
      <dt>Cost</dt>
      <dd>
        {costOf(agent)} in <Elapsed agent={agent} />
      </dd>
      <dt>Check</dt>
      <dd>{outcome !== undefined && <Check check={outcome?.facts.check} />}</dd>
      <dt>App</dt>
      <dd>
        {urls.length === 0 && <span class="hint">None is running</span>}
        {urls.map((url) => (
          <a key={url} href={url} target="_blank" rel="noreferrer">
            {url}
          </a>
        ))}
      </dd>
    </dl>
  );
}

function Attempt({ agent, others }: { agent: AgentView; others: AgentView[] }) {
  const { changes, files, error } = useChanges(agent);
  const outcome = useQuery("agent", { target: agent.id }, `${agent.state} ${agent.busyMs}`).answer?.outcome;
  const { merge, failed } = useMerge(agent);
  const [isPending, run] = useAction();
  // The work and the siblings that the question named. It lapses if either changes.
  const [asked, setAsked] = useState<string>();
  const offer = [changes?.workId, ...others.map(({ id }) => id)].join();
  const keep = async () => {
    setAsked(undefined);
    if (!changes || !(await merge(changes))) return;
    for (const { id: target } of others) {
      await calls.call("close", { target });
      await calls.call("hide", { target });
    }
    toast(`Kept ${nameOf(agent)}, and closed ${plural(others.length, "other agent")}.`);
  };
  const canKeep = changes?.kind === "work" && files.length > 0 && !changes.conflict && !isBusy(agent);
  const sum = (key: "added" | "removed") => files.reduce((lines, file) => lines + file[key], 0);
  const closing = others.length > 0 ? `, and close ${others.map(nameOf).join(", ")}? Their work stays saved.` : "?";
  return (
    <section class="attempt" aria-label={nameOf(agent)}>
      <header>
        <a href={agentPath(agent.id, "changes")}>
          <h2>{nameOf(agent)}</h2>
        </a>
        <Badge {...badgeOf(agent)} />
      </header>
      <Figures agent={agent} outcome={outcome} />
      <p class="said">{printable(outcome?.report?.summary ?? outcome?.cause ?? outcome?.text ?? "")}</p>
      <div class="review-bar" data-guarded>
        {asked === offer ? (
          <>
            <p class="question">Merge this one{closing}</p>
            <button type="button" onClick={() => setAsked(undefined)}>
              Cancel
            </button>
            <button key={offer} type="button" class="primary" onClick={() => run(keep)}>
              Yes, keep it
            </button>
          </>
        ) : (
          <>
            <p class="hint">
              {changes && plural(files.length, "file")} <LineCounts added={sum("added")} removed={sum("removed")} />
            </p>
            {canKeep && (
              <button key="keep" type="button" aria-busy={isPending} onClick={() => setAsked(offer)}>
                Keep this one
              </button>
            )}
          </>
        )}
      </div>
      <div class="work">
        {changes ? <Notices agent={agent} review={changes} failed={failed} /> : <Awaited error={error} />}
        {changes && files.length === 0 && <p class="hint">{describeNothing(changes)}</p>}
        <Files files={files} />
      </div>
    </section>
  );
}

function chosenAtFirst(agent: AgentView, group: AgentView[]): string[] {
  const rank = (each: AgentView) =>
    Number(each.id === agent.id) * 2 + Number(!each.hidden && each.workspace.unmerged > 0);
  return group
    .toSorted((a, b) => rank(b) - rank(a))
    .slice(0, CHOSEN_AT_FIRST)
    .map(({ id }) => id);
}

export function Compare({ agent, agents }: { agent: AgentView; agents: AgentView[] }) {
  const group = comparableWith(agent, agents);
  const [atFirst] = useState(() => chosenAtFirst(agent, group));
  const [ids, choose] = useStored(`compared ${agent.id}`, atFirst);
  const chosen = group.filter(({ id }) => ids.includes(id));
  return (
    <div class="view sheet">
      {group.length === 0 && (
        <Empty title="Nothing to compare">
          <p>It takes two siblings that each have a worktree.</p>
        </Empty>
      )}
      <div class="siblings">
        {group.map((each) => (
          <label key={each.id} class="check">
            <input
              type="checkbox"
              checked={ids.includes(each.id)}
              disabled={!ids.includes(each.id) && chosen.length >= CHOSEN_MAX}
              onChange={() => choose(ids.includes(each.id) ? ids.filter((id) => id !== each.id) : [...ids, each.id])}
            />
            {nameOf(each)}
          </label>
        ))}
      </div>
      <div class="attempts">
        {chosen.map((each) => (
          <Attempt key={each.id} agent={each} others={chosen.filter((other) => other !== each)} />
        ))}
      </div>
    </div>
  );
}
