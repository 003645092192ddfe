import Anser from "anser";
import { memo } from "preact/compat";
import { printable } from "../../../base/text.ts";

/** Titles and links (OSC), and the choice of a character set, which Anser leaves in. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it finds
const OTHER_ESCAPES = /\x1b(?:\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z0-2])/g;

/** A program's output, in the page's own colours. Nothing that it asks for can hide a word. */
export const TerminalOutput = memo(({ text }: { text: string }) => {
  const pieces = Anser.ansiToJson(text.replace(OTHER_ESCAPES, ""), { use_classes: true, remove_empty: true });
  return (
    <pre>
      {pieces.map(({ content, fg, decorations }, index) => (
        <span
          key={index}
          class={`${fg?.replace("bright-", "") ?? ""} ${decorations.includes("bold") ? "ansi-bold" : ""}`}
        >
          {printable(content)}
        </span>
      ))}
    </pre>
  );
});
