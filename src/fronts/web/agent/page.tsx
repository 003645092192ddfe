import { useLayoutEffect, useRef } from "preact/hooks";
import type { AgentView } from "../../../client/api.ts";
import { nameOf } from "../../view/labels.ts";
import { LiveTranscript, LiveTree } from "../../view/live.ts";
import { TabTitle } from "../attention.tsx";
import { calls } from "../calls.ts";
import { useLive, useQuery } from "../hooks.ts";
import { Awaited } from "../parts.tsx";
import { Compare, comparableWith } from "../review/compare.tsx";
import { PullRequest } from "../review/pull-request.tsx";
import { agentPath, navigate, type Tab } from "../route.ts";
import { Changes } from "./changes.tsx";
import { Conversation, type ConversationProps } from "./conversation.tsx";
import { Cost } from "./cost.tsx";
import { Header } from "./header.tsx";
import { Panel } from "./panel.tsx";
import { Services } from "./services.tsx";
import { Timeline } from "./timeline.tsx";
import { Workflow } from "./workflow.tsx";

/** The tree that holds the agent. Going to another agent of the same tree keeps the connection. */
function useTree(id: string) {
  const last = useRef<{ target: string; tree: LiveTree }>(undefined);
  const target = last.current?.tree.agents.has(id) ? last.current.target : id;
  const state = useLive(() => new LiveTree(calls, target), target);
  last.current = { target, tree: state.live };
  return state;
}

function Tabs({ agent, tab, agents }: { agent: AgentView; tab: string; agents: AgentView[] }) {
  const isWorkflow = agent.engine === "workflow";
  const tabs: [Tab, label: string, key: string | undefined, isOffered: boolean][] = [
    ["", isWorkflow ? "Workflow" : "Conversation", "c", true],
    ["log", "Log", undefined, isWorkflow],
    ["agents", `Agents (${agents.length})`, undefined, true],
    ["changes", "Changes", "d", agent.workspace.kind === "worktree" || agent.parent === null],
    ["compare", "Compare", undefined, comparableWith(agent, agents).length > 0],
    ["pr", "Pull request", undefined, false],
    ["timeline", "Timeline", "t", true],
    ["cost", "Cost", "$", true],
  ];
  return (
    <nav class="tabs" aria-label="Views">
      {tabs
        .filter(([name, , , isOffered]) => isOffered || name === tab)
        .map(([name, label, key]) => (
          <a
            key={name}
            class={name === "agents" ? "narrow-only" : undefined}
            href={agentPath(agent.id, name)}
            aria-keyshortcuts={key}
            aria-current={name === tab ? "page" : undefined}
          >
            {label}
          </a>
        ))}
    </nav>
  );
}

function View(props: ConversationProps & { version: number; tab: string }) {
  const { agent, tree, transcript, version, seq } = props;
  switch (props.tab) {
    case "changes":
      return <Changes key={agent.id} agent={agent} />;
    case "compare":
      return <Compare key={agent.id} agent={agent} agents={[...tree.agents.values()]} />;
    case "pr":
      return <PullRequest key={agent.id} agent={agent} />;
    case "timeline":
      return <Timeline agent={agent} agents={[...tree.agents.values()]} version={version} />;
    case "cost":
      return <Cost agent={agent} agents={[...tree.agents.values()]} />;
    default:
      if (agent.engine === "workflow" && props.tab !== "log" && !seq)
        return <Workflow key={agent.id} agent={agent} tree={tree} />;
      return <Conversation key={agent.id} agent={agent} tree={tree} transcript={transcript} seq={seq} />;
  }
}

/** A name may pass to another agent, so an address that has one gives way to that of its id. */
function ByName({ name, tab }: { name: string; tab: string }) {
  const { answer, error } = useQuery("agent", { target: name });
  useLayoutEffect(() => {
    if (answer) navigate(agentPath(answer.agent.id, tab as Tab) + location.search, { replace: true });
  }, [answer]);
  return <Awaited error={error} />;
}

export function AgentPage({ id, tab, seq }: { id: string; tab: string; seq?: number }) {
  // Here, so that it does not wait for the tree.
  const followed = useLive(() => new LiveTranscript(calls, id), id);
  const { live: tree, version, error = followed.error } = useTree(id);
  const agents = [...tree.agents.values()];
  const agent = tree.agents.get(id);
  if (error || !agent) {
    return (
      <main class="page">
        <TabTitle text={id} />
        {!error && tree.link === "live" ? <ByName name={id} tab={tab} /> : <Awaited error={error} />}
      </main>
    );
  }
  return (
    <main class={`tree ${tab === "agents" ? "listing" : ""}`}>
      <TabTitle text={tab ? `${nameOf(agent)} · ${tab}` : nameOf(agent)} />
      <div class="heading">
        <Header agent={agent} agents={tree.agents} tab={tab} />
        <Services agent={agent} agents={agents} />
        <Tabs agent={agent} tab={tab} agents={agents} />
      </div>
      <View agent={agent} tree={tree} transcript={followed.live} version={version} tab={tab} seq={seq} />
      <Panel agents={agents} current={agent.id} />
    </main>
  );
}
