// Agents' services, as every front lists them.
import { oneLine } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";

export interface ServiceRow {
  id: string;
  agent: AgentView;
  /** One line, safe to print. */
  command: string;
  urls: string[];
  isLost: boolean;
  /** What to say in place of links, when it has none. */
  standing: string;
}

export function serviceRows(agents: AgentView[]): ServiceRow[] {
  return agents.flatMap((agent) =>
    [...agent.services, ...agent.lostServices].map((service) => {
      const isLost = agent.lostServices.includes(service);
      const standing = isLost ? "service ended by a restart" : "no open port";
      return { ...service, agent, command: oneLine(service.command, 60), isLost, standing };
    }),
  );
}

export function linksOf({ urls, standing }: ServiceRow): string {
  return urls.join(" ") || standing;
}
