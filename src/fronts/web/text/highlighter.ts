import hljs from "highlight.js/lib/common";

/** Escaped HTML, or undefined for a language that it does not know. */
export function highlight(text: string, language: string): string | undefined {
  return hljs.getLanguage(language) && hljs.highlight(text, { language, ignoreIllegals: true }).value;
}
