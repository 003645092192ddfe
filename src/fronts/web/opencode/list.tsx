import { printable } from "../../../base/text.ts";
import { describeDepth } from "../../view/opencode.ts";
import { TabTitle } from "../attention.tsx";
import { calls } from "../calls.ts";
import { Awaited, Empty, Notice } from "../parts.tsx";
import { navigate } from "../route.ts";
import { useAction } from "../toasts.tsx";
import { StaleWarning, type Watched } from "./parts.tsx";
import { Trees } from "./trees.tsx";

export function ListPage({ watched }: { watched: Watched }) {
  const { server, watch, error } = watched;
  const [, run] = useAction();
  const forget = () => calls.call("forgetOpenCode", { server }).then(() => navigate("/"));
  return (
    <>
      <TabTitle text="OpenCode" />
      <StaleWarning watched={watched} />
      <main class="page">
        <header>
          <h1>OpenCode {watch?.version}</h1>
          <button type="button" onClick={() => run(forget)}>
            Stop watching
          </button>
        </header>
        <p class="hint">
          The conversations of <code>{server}</code>. The record is OpenCode's, so each state comes with its evidence.
          {watch?.depth && (
            <>
              {" "}
              It has <code>{describeDepth(watch.depth)}</code> in {printable(watch.depth.directory)}.
            </>
          )}
        </p>
        {!watch && <Awaited error={error} />}
        {watch?.rows.length === 0 && <Empty title="That server has no conversations" />}
        {watched.branches.size > 0 && <Trees watched={watched} />}
        {/* Below the rows, which would otherwise move as these come and go. */}
        {watch?.notices.map((text) => (
          <Notice key={text} text={text} />
        ))}
      </main>
    </>
  );
}
