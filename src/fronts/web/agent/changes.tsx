import { plural } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { isBusy } from "../../view/labels.ts";
import { useNow, useQuery } from "../hooks.ts";
import { Awaited, Empty, Notice } from "../parts.tsx";
import { Diff } from "../text/diff.tsx";

/** Each look at a working agent's files takes a snapshot of them. */
const REFRESH_MS = 5000;

export function Changes({ agent }: { agent: AgentView }) {
  const now = useNow(isBusy(agent) ? REFRESH_MS : undefined);
  const version = `${agent.state} ${agent.workspace.unmerged} ${isBusy(agent) && Math.floor(now / REFRESH_MS)}`;
  const { answer, error } = useQuery("diff", { target: agent.id }, version);
  return (
    <div class="view sheet">
      {!answer && <Awaited error={error} />}
      {answer?.files.length === 0 && (
        <Empty title="No changes to merge">
          <p>It has changed nothing, or its work is merged already.</p>
        </Empty>
      )}
      {answer && answer.files.length > 0 && (
        <>
          <p class="hint">
            {plural(answer.files.length, "file")} changed{isBusy(agent) && " so far"}, not yet merged.
          </p>
          {answer.truncated && (
            <Notice
              text={`This is only the start of a long diff. The files are in \`${agent.workspace.directory}\`.`}
            />
          )}
          <Diff patch={answer.patch} />
        </>
      )}
    </div>
  );
}
