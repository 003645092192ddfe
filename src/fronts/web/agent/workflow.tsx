import { formatUsage, formatUsd } from "../../../base/format.ts";
import { oneLine, printable } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { costOf, isBusy } from "../../view/labels.ts";
import type { LiveTree } from "../../view/live.ts";
import { indentJson } from "../../view/transcript.ts";
import { type PhaseRow, type StepRow, type Totals, workflowPanel } from "../../view/workflow.ts";
import { useQuery } from "../hooks.ts";
import { Awaited, Badge, Elapsed, Fold, Notice, useShowMore } from "../parts.tsx";
import { Requests } from "../request.tsx";
import { agentPath } from "../route.ts";
import { Code } from "../text/code.tsx";

const STEPS_SHOWN = 50;

function Meter({ totals: { counts, fraction, summary } }: { totals: Totals }) {
  return (
    <span class="meter" role="progressbar" aria-label={summary} aria-valuenow={Math.round(fraction * 100)}>
      {(["done", "failed", "stopped", "running", "queued"] as const).map((status) => (
        <span key={status} class={`is-${status}`} style={{ flexGrow: counts[status] }} />
      ))}
    </span>
  );
}

function Step({ step: { label, detail, agent, standing } }: { step: StepRow }) {
  return (
    <a class="row" href={agent && agentPath(agent.id)}>
      <span class="lead">
        <strong>{oneLine(label, 200)}</strong>
        {detail && <small class="whole">{detail}</small>}
      </span>
      {agent && (
        <small>
          <Elapsed agent={agent} /> · {costOf(agent)}
        </small>
      )}
      <Badge {...standing} />
    </a>
  );
}

/** In a long phase, the steps that are done give way to those that are not. */
function Phase({ phase }: { phase: PhaseRow }) {
  const { steps } = phase;
  const rank = ({ status }: StepRow) => ["failed", "running", "stopped", "queued", "done"].indexOf(status);
  const ordered = steps.length > STEPS_SHOWN ? steps.toSorted((a, b) => rank(a) - rank(b)) : steps;
  const [shown, more] = useShowMore(ordered, STEPS_SHOWN);
  const summary = (
    <>
      <strong>{oneLine(phase.title)}</strong>
      <small>
        {phase.summary} · {formatUsd(phase.usage.usd, phase.pricedUsd)}
      </small>
    </>
  );
  return (
    <Fold class="card phase" summary={summary} isOpenAtFirst>
      {shown.map((step) => (
        <Step key={step.key} step={step} />
      ))}
      {more}
    </Fold>
  );
}

/** What it returned, or why it did not. */
function Ending({ agent }: { agent: AgentView }) {
  const outcome = useQuery("agent", { target: agent.id }, agent).answer?.outcome;
  if (!outcome) return null;
  const isValue = outcome.status === "completed";
  return isValue ? (
    <pre>
      <Code text={indentJson(outcome.text)} language="json" />
    </pre>
  ) : (
    <Notice tone={outcome.status === "failed" ? "bad" : "attention"} text={outcome.cause ?? outcome.status} />
  );
}

export function Workflow({ agent, tree }: { agent: AgentView; tree: LiveTree }) {
  const { answer, error } = useQuery("workflowProgress", { target: agent.id }, agent);
  const panel = answer && workflowPanel(answer, tree.agents.values());
  return (
    <div class="view sheet">
      <Requests requests={tree.requests} />
      {panel ? (
        <section class="overview" aria-label="Progress">
          <span class="lead">
            <span>{printable(panel.description)}</span>
            <small>
              {panel.summary} · {formatUsage(panel.usage, panel.pricedUsd)}
            </small>
          </span>
          {panel.paused && <Badge {...panel.standing} />}
          <Meter totals={panel} />
        </section>
      ) : (
        <Awaited error={error} />
      )}
      {!isBusy(agent) && <Ending agent={agent} />}
      {panel?.phases.map((phase) => (
        <Phase key={phase.title} phase={phase} />
      ))}
    </div>
  );
}
