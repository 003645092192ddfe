import { type ComponentChildren, Fragment } from "preact";
import { memo } from "preact/compat";
import { type FilePatch, type FileSummary, type PatchLine, parsePatch } from "../../../base/patch.ts";
import { printable } from "../../../base/text.ts";
import { describeLocation, labelsOf } from "../../view/changes.ts";
import { Fold, useShowMore } from "../parts.tsx";
import { Code } from "./code.tsx";

const LINES_SHOWN = 400;
const FILES_SHOWN = 100;
const FILES_OPEN_MAX = 12;
const SIGNS = { added: "+", removed: "−", kept: "", note: "" };

/** Makes a diff take comments. One with no line is about the whole file. */
export interface Commenting {
  begin(path: string, line?: PatchLine): void;
  drawAt(path: string, line?: PatchLine): ComponentChildren;
}

function Line({ path, line, commenting }: { path: string; line: PatchLine; commenting?: Commenting }) {
  const { kind, text, before, after, revealed } = line;
  return (
    <div class={`line ${kind}`}>
      <span data-shown={before} />
      <span data-shown={after} />
      <span data-shown={SIGNS[kind]} />
      <Code text={revealed ?? text} language={kind === "note" ? undefined : path.split(/[./]/).at(-1)} />
      {commenting && kind !== "note" && (
        <button
          type="button"
          aria-label={`Comment on ${describeLocation({ path, lines: [line] })}`}
          onClick={() => commenting.begin(path, line)}
        />
      )}
    </div>
  );
}

export function LineCounts({ added, removed }: Pick<FileSummary, "added" | "removed">) {
  return added + removed === 0 ? null : (
    <span class="line-counts">
      <span class="good">+{added}</span>
      <span class="bad">−{removed}</span>
    </span>
  );
}

function File(props: { file: FilePatch; isOpenAtFirst: boolean; commenting?: Commenting }) {
  const { file, commenting } = props;
  const { path, lines } = file;
  const [shown, more] = useShowMore(lines, LINES_SHOWN);
  const labels = labelsOf(file).join(" · ");
  const summary = (
    <>
      <span class="path">{printable(path)}</span>
      {labels && <span class="labels">{labels}</span>}
      <LineCounts {...file} />
    </>
  );
  return (
    <Fold class="file" summary={summary} isOpenAtFirst={props.isOpenAtFirst}>
      {shown.map((line, index) => (
        <Fragment key={index}>
          <Line path={path} line={line} commenting={commenting} />
          {line.kind !== "note" && commenting?.drawAt(path, line)}
        </Fragment>
      ))}
      {more}
      {commenting &&
        (commenting.drawAt(path) ?? (
          <button type="button" class="quiet" onClick={() => commenting.begin(path)}>
            Comment on the file
          </button>
        ))}
    </Fold>
  );
}

export function Files({ files, commenting }: { files: FilePatch[]; commenting?: Commenting }) {
  const [shown, more] = useShowMore(files, FILES_SHOWN);
  return (
    <div class="diff">
      {shown.map((file, index) => (
        <File
          key={`${file.status} ${file.path}`}
          file={file}
          isOpenAtFirst={index < FILES_OPEN_MAX}
          commenting={commenting}
        />
      ))}
      {more}
    </div>
  );
}

export const Diff = memo(({ patch }: { patch: string }) =>
  /^(diff --git|@@) /m.test(patch) ? <Files files={parsePatch(patch)} /> : <pre>{printable(patch)}</pre>,
);
