// Comments on a diff. They are kept in the browser until they are sent, all in one message.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { FilePatch, PatchLine } from "../../../base/patch.ts";
import { plural, printable } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { type Comment, describeLocation, messageOfComments, sendReview } from "../../view/changes.ts";
import { calls } from "../calls.ts";
import { Icon } from "../icons.tsx";
import { sendOnce, useDraft } from "../stored.ts";
import type { Commenting } from "../text/diff.tsx";
import { toast } from "../toasts.tsx";

/** A comment stays under its line for as long as that has the same number and text. */
function keyOf(path: string, line?: PatchLine): string {
  return JSON.stringify(line ? [path, line.after ?? -(line.before ?? 0), line.text] : [path]);
}

function Box(props: { comment: Comment; takesFocus(): boolean; onChange(text: string | undefined): void }) {
  const { comment, onChange } = props;
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (props.takesFocus()) box.current?.focus();
  });
  return (
    <div class="comment">
      <textarea
        ref={box}
        rows={2}
        aria-label={`Your comment on ${describeLocation(comment)}`}
        placeholder="What should change?"
        value={comment.text}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
      <button type="button" class="quiet" aria-label="Remove the comment" onClick={() => onChange(undefined)}>
        <Icon name="cross" />
      </button>
    </div>
  );
}

export function useComments(agent: AgentView, files: FilePatch[]) {
  const name = `comments ${agent.id}`;
  const [byKey, keep] = useDraft<Record<string, Comment>>(name, {});
  const begun = useRef<string>(undefined);
  const put = (key: string, comment?: Comment) => {
    const { [key]: _, ...others } = byKey;
    keep(comment ? { ...byKey, [key]: comment } : others);
  };
  const takesFocus = (key: string) => {
    const isBegun = begun.current === key;
    if (isBegun) begun.current = undefined;
    return isBegun;
  };
  const draw = (key: string) => {
    const comment = byKey[key];
    if (!comment) return undefined;
    const onChange = (text?: string) => put(key, text === undefined ? undefined : { ...comment, text });
    return <Box key={key} comment={comment} takesFocus={() => takesFocus(key)} onChange={onChange} />;
  };
  const commenting: Commenting = {
    begin(path, line) {
      const key = keyOf(path, line);
      begun.current = key;
      put(key, byKey[key] ?? { path, lines: line ? [line] : [], text: "" });
    },
    drawAt: (path, line) => draw(keyOf(path, line)),
  };
  const hasPlace = ([key, { path, lines }]: [string, Comment]) => {
    const file = files.find((each) => each.path === path);
    const [own] = lines;
    return file && (!own || file.lines.some((line) => line.text === own.text && keyOf(path, line) === key));
  };
  const displaced = Object.entries(byKey)
    .filter((entry) => !hasPlace(entry))
    .map(([key, comment]) => (
      <div key={key} class="card displaced">
        <p class="hint">{describeLocation(comment)}, which is not in this diff now</p>
        {comment.lines[0] && <code>{printable(comment.lines[0].text)}</code>}
        {draw(key)}
      </div>
    ));
  const written = Object.values(byKey).filter(({ text }) => text.trim());
  const send = async () => {
    await sendOnce(name, { text: messageOfComments(written) }, (keyed) => sendReview(calls, agent, keyed));
    keep(undefined);
    toast(`Sent ${plural(written.length, "comment")}.`);
  };
  return { commenting, displaced, count: written.length, send };
}
