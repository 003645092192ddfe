import { useMemo, useState } from "preact/hooks";
import { formatDuration } from "../../../base/format.ts";
import type { AgentView, AnswerOf } from "../../../client/api.ts";
import { type TreeRow, treeRows } from "../../view/agents.ts";
import { isBusy, nameOf, type SeenAgent } from "../../view/labels.ts";
import { useNow, useQuery } from "../hooks.ts";
import { Awaited, Elapsed, Mark, useShowMore } from "../parts.tsx";
import { agentPath } from "../route.ts";
import { intervalsOf, scaleOf } from "./intervals.ts";

const LANES_SHOWN = 100;
const LANE_PX = 32;
const BAR_PX = 14;
const TICKS = [0, 25, 50, 75, 100];
const LEGEND = {
  running: "Running",
  waiting: "Waiting for children",
  needs_input: "Needs input",
  brief: "Brief or message",
  outcome: "Outcome",
  user: "You",
};

const clockTime = (at: number) => new Date(at).toLocaleTimeString([], { hourCycle: "h23" });

function Chart({ events, lanes, now }: { events: AnswerOf<"timeline">; lanes: TreeRow<AgentView>[]; now: number }) {
  const intervals = intervalsOf(events, now);
  const { percentAt, timeAt, pauses } = scaleOf(intervals);
  const byId = new Map(
    lanes.map(({ agent }, index) => [agent.id, { y: (index + 1.5) * LANE_PX, name: nameOf(agent) }]),
  );
  const across = ({ from, to }: { from: number; to: number }) => ({
    x: `${percentAt(from)}%`,
    width: `${Math.max(0.3, percentAt(to) - percentAt(from))}%`,
  });
  return (
    <svg class="chart" height={(lanes.length + 1) * LANE_PX} role="img" aria-label="Who ran when">
      {pauses.map((pause) => (
        <rect key={pause.from} class="pause" {...across(pause)} y={LANE_PX} height={lanes.length * LANE_PX}>
          <title>Nothing ran for {formatDuration(pause.to - pause.from)}</title>
        </rect>
      ))}
      {TICKS.map((percent) => (
        <g key={percent} class={`tick at-${percent}`}>
          <line x1={`${percent}%`} x2={`${percent}%`} y1={LANE_PX} y2="100%" />
          <text x={`${percent}%`} y={LANE_PX - 10}>
            {clockTime(timeAt(percent))}
          </text>
        </g>
      ))}
      {intervals.map((interval, index) => {
        const lane = byId.get(interval.agentId);
        if (!lane) return null;
        return (
          <rect
            key={index}
            class={`span is-${interval.state}`}
            {...across(interval)}
            y={lane.y - BAR_PX / 2}
            height={BAR_PX}
          >
            <title>{`${lane.name}: ${interval.state.replace("_", " ")} for ${formatDuration(interval.to - interval.from)}`}</title>
          </rect>
        );
      })}
      {events.map(({ agentId, at, body }, index) => {
        const to = byId.get(agentId);
        if (body.type !== "mail" || !to) return null;
        const from = byId.get(body.from ?? "");
        if (!from && body.kind !== "user") return null;
        const x = `${percentAt(at)}%`;
        return (
          <g key={`mail ${index}`} class={`mail is-${body.kind}`}>
            <title>{`${clockTime(at)}: ${from ? `${body.kind} from ${from.name}` : "you wrote"} to ${to.name}`}</title>
            {from && <line x1={x} x2={x} y1={from.y} y2={to.y} />}
            <circle cx={x} cy={to.y} r={4} />
          </g>
        );
      })}
    </svg>
  );
}

/** `version` changes whenever any agent of the tree does. */
export function Timeline({ agent, agents, version }: { agent: AgentView; agents: SeenAgent[]; version: number }) {
  const { answer: events, error } = useQuery("timeline", { target: agent.root }, version);
  const clock = useNow(agents.some(isBusy) ? 1000 : undefined);
  const now = agents.find(({ lostAt }) => lostAt)?.lostAt ?? clock;
  const [caption, setCaption] = useState<string>();
  const describe = ({ target }: Event) => setCaption((target as Element).closest(".span, .pause, .mail")?.textContent);
  const [lanes, more] = useShowMore(treeRows(agents), LANES_SHOWN);
  const chart = useMemo(
    () => events && <Chart events={events} lanes={lanes} now={now} />,
    [events, lanes.length, Math.floor(now / 1000)],
  );
  return (
    <div class="view sheet">
      <p class="legend">
        {Object.entries(LEGEND).map(([name, label]) => (
          <span key={name} class={`is-${name}`}>
            {label}
          </span>
        ))}
      </p>
      {!events && <Awaited error={error} />}
      <p class="hint caption" role="status">
        {caption ?? "Click or tap a bar or a dot to see what it is and how long it took."}
      </p>
      <div class="card timeline" onPointerDown={describe}>
        <div class="lanes">
          {lanes.map(({ agent: each, depth }) => (
            <a key={each.id} href={agentPath(each.id)} aria-current={each === agent} style={{ "--depth": depth }}>
              <Mark agent={each} />
              <span>{nameOf(each)}</span>
              <small>
                <Elapsed agent={each} />
              </small>
            </a>
          ))}
        </div>
        {chart}
      </div>
      {more}
    </div>
  );
}
