import { useEffect, useMemo, useState } from "preact/hooks";
import { printable } from "../../../base/text.ts";

/** Some grammars take time by the square of their input. */
const HIGHLIGHTED_CHARS_MAX = 10_000;

let highlighter: typeof import("./highlighter.ts") | undefined;

/** It is built apart from the page, and is larger. */
async function loadHighlighter() {
  highlighter = await import(new URL("highlighter.js", import.meta.url).href);
  return highlighter;
}

/** Plain until the highlighter has loaded, so that the first view does not wait for it. */
export function Code({ text, language }: { text: string; language?: string }) {
  const [loaded, setLoaded] = useState(highlighter);
  useEffect(() => {
    if (language && !loaded) void loadHighlighter().then(setLoaded);
  }, [language, loaded]);
  const shown = printable(text);
  const html = useMemo(
    () => language && shown.length <= HIGHLIGHTED_CHARS_MAX && loaded?.highlight(shown, language),
    [shown, language, loaded],
  );
  // The highlighter escapes the text, and adds only its own spans.
  return html ? <code dangerouslySetInnerHTML={{ __html: html }} /> : <code>{shown}</code>;
}
