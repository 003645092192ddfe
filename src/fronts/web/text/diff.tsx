import { memo } from "preact/compat";
import { printable } from "../../../base/text.ts";
import { type FilePatch, type PatchLine, parsePatch } from "../../view/patch.ts";
import { Fold, useShowMore } from "../parts.tsx";
import { Code } from "./code.tsx";

const LINES_SHOWN = 400;
const FILES_SHOWN = 100;
const FILES_OPEN_MAX = 12;
const SIGNS = { added: "+", removed: "−", kept: "", note: "" };

function Line({ line: { kind, text, before, after }, language }: { line: PatchLine; language?: string }) {
  return (
    <div class={`line ${kind}`}>
      <span data-shown={before} />
      <span data-shown={after} />
      <span data-shown={SIGNS[kind]} />
      <Code text={text} language={kind === "note" ? undefined : language} />
    </div>
  );
}

function File({ file: { path, lines }, isOpenAtFirst }: { file: FilePatch; isOpenAtFirst: boolean }) {
  const [shown, more] = useShowMore(lines, LINES_SHOWN);
  const count = (kind: PatchLine["kind"]) => lines.filter((line) => line.kind === kind).length;
  const summary = (
    <>
      <span class="path">{printable(path)}</span>
      <span class="good">+{count("added")}</span>
      <span class="bad">−{count("removed")}</span>
    </>
  );
  return (
    <Fold class="file" summary={summary} isOpenAtFirst={isOpenAtFirst}>
      {shown.map((line, index) => (
        <Line key={index} line={line} language={path.split(/[./]/).at(-1)} />
      ))}
      {more}
    </Fold>
  );
}

function Files({ files }: { files: FilePatch[] }) {
  const [shown, more] = useShowMore(files, FILES_SHOWN);
  return (
    <div class="diff">
      {shown.map((file, index) => (
        <File key={index} file={file} isOpenAtFirst={index < FILES_OPEN_MAX} />
      ))}
      {more}
    </div>
  );
}

export const Diff = memo(({ patch }: { patch: string }) =>
  /^(diff --git|@@) /m.test(patch) ? <Files files={parsePatch(patch)} /> : <pre>{printable(patch)}</pre>,
);
