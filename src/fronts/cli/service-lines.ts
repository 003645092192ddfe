import { oneLine } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { nameOf } from "../view/labels.ts";
import { linksOf, serviceRows } from "../view/services.ts";
import { type Paint, table } from "./output.ts";

/** The agents' services under `heading`, with what can be done about them. Empty if there are none. */
export function serviceLines(heading: string, agents: AgentView[], paint: Paint): string[] {
  const services = serviceRows(agents);
  if (services.length === 0) return [];
  const rows = services.map((service) => [
    `  ${paint("dim", service.id)}`,
    oneLine(nameOf(service.agent), 30),
    paint(service.isLost ? "attention" : "good", linksOf(service)),
    service.command,
  ]);
  const advice = paint("dim", "  `coppice logs ID` prints one's output, and `coppice stop ID` ends it.");
  return [heading, ...table(rows), ...(services.some(({ isLost }) => !isLost) ? [advice] : [])];
}
