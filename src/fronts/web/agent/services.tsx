import { useState } from "preact/hooks";
import type { AgentView } from "../../../client/api.ts";
import { nameOf } from "../../view/labels.ts";
import { type ServiceRow, serviceRows } from "../../view/services.ts";
import { calls } from "../calls.ts";
import { usePolling, useQuery } from "../hooks.ts";
import { Awaited } from "../parts.tsx";
import { agentPath } from "../route.ts";
import { TerminalOutput } from "../text/terminal.tsx";
import { useAction } from "../toasts.tsx";

function Log({ id }: { id: string }) {
  const { answer, error } = useQuery("serviceLog", { target: id }, usePolling());
  return (
    <div class="log">
      {answer ? <TerminalOutput text={answer.text || "It has printed nothing."} /> : <Awaited error={error} />}
    </div>
  );
}

function Service({ service }: { service: ServiceRow }) {
  const { id, agent, command, urls, isLost, standing } = service;
  const [showsLog, setShowsLog] = useState(false);
  const [isPending, run] = useAction();
  const stop = () => run(() => calls.call("stop", { target: id }));
  return (
    <li>
      {urls.map((url) => (
        <a key={url} class="link" href={url} target="_blank" rel="noreferrer">
          {url}
        </a>
      ))}
      {urls.length === 0 && <span class={isLost ? "attention" : undefined}>{standing}</span>}
      <a href={agentPath(agent.id)}>{nameOf(agent)}</a>
      <code>{command}</code>
      {!isLost && (
        <span class="buttons" data-guarded>
          <button type="button" aria-pressed={showsLog} onClick={() => setShowsLog(!showsLog)}>
            Log
          </button>
          <button type="button" aria-busy={isPending} onClick={stop}>
            Stop service
          </button>
        </span>
      )}
      {showsLog && !isLost && <Log id={id} />}
    </li>
  );
}

/** A root's page lists those of the whole tree, and a child's its own. */
export function Services({ agent, agents }: { agent: AgentView; agents: AgentView[] }) {
  const services = serviceRows(agent.parent === null ? agents : [agent]);
  if (services.length === 0) return null;
  return (
    <ul class="services" aria-label="Services">
      {services.map((service) => (
        <Service key={service.id} service={service} />
      ))}
    </ul>
  );
}
