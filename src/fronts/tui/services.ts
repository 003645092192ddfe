// The services of the open tree: their links, and the /services command.
import { hyperlink } from "@earendil-works/pi-tui";
import { printable } from "../../base/text.ts";
import { nameOf } from "../view/labels.ts";
import { linksOf, type ServiceRow, serviceRows } from "../view/services.ts";
import type { App } from "./app.ts";
import { dotted, type Line, spread } from "./draw/lines.ts";
import { cyan, dim, yellow } from "./draw/style.ts";
import { choose } from "./panels/menu.ts";
import { textPager } from "./panels/pager.ts";

const SHOWN_MAX = 3;

/** One always has room, since a link may be what the user asked for. */
export function drawServices(app: App, width: number, height: number): Line[] {
  const services = serviceRows(app.agents);
  const shown = services.slice(0, Math.max(1, Math.min(SHOWN_MAX, height)));
  return shown.map((service, index) => {
    const { urls, agent, command, isLost, standing } = service;
    const links = urls.map((url) => hyperlink(cyan(url), url)).join(" ") || (isLost ? yellow : dim)(standing);
    const more = services.length > shown.length && `${services.length - shown.length} more`;
    const hint = index === shown.length - 1 && !isLost ? dim(dotted(more, "/services")) : "";
    return { text: spread(`  ${dotted(links, agent.parent !== null && nameOf(agent), dim(command))}`, hint, width) };
  });
}

export function runningServices({ agents }: App): ServiceRow[] {
  return serviceRows(agents).filter(({ isLost }) => !isLost);
}

export async function manageServices(app: App): Promise<void> {
  const choices = runningServices(app).map((value) => ({
    label: value.command,
    detail: `${linksOf(value)} · ${nameOf(value.agent)}`,
    value,
  }));
  const service = await choose(app, { title: "Services", choices });
  if (!service) return;
  const action = await choose(app, {
    title: service.command,
    text: linksOf(service),
    choices: [
      { label: "See its log", value: "log" },
      { label: "Stop it", value: "stop" },
    ],
  });
  if (action === "log") {
    const { text } = await app.calls.call("serviceLog", { target: service.id });
    app.show(textPager(service.command, printable(Bun.stripANSI(text)) || "It has printed nothing."));
  } else if (action === "stop") {
    await app.calls.call("stop", { target: service.id });
    app.say(`Stopped ${service.command}.`, "good");
  }
}
