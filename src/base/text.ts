/** The form in which names of tools, types and agents are compared: without case, accent encoding or separators. */
export function foldName(name: string): string {
  return name
    .normalize("NFC")
    .toLowerCase()
    .replace(/[\s_.-]+/g, "");
}

/** Makes text safe to print to a terminal: control characters other than tab and newline become visible. */
export function printable(text: string): string {
  return text.replace(/\r\n/g, "\n").replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(0x2400 + code) : "\ufffd";
  });
}

/** One printable line of at most `charsMax` characters, for titles and labels. */
export function oneLine(text: string, charsMax = 80): string {
  const line = printable(
    text
      .trimStart()
      .slice(0, charsMax * 8)
      .replace(/\s+/g, " ")
      .trim(),
  );
  return line.length > charsMax ? `${line.slice(0, charsMax - 1).toWellFormed()}…` : line;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** One word for a POSIX shell, whatever it holds. */
export function shellQuoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** As `shellQuoted`, but a word that needs no quotes is left as a person would write it. */
export function shellWord(word: string): string {
  return /^[\w./:@%+,-]+$/.test(word) ? word : shellQuoted(word);
}

/** Backticks for Markdown: more than any run in `text`, which therefore cannot close them. */
export function fenceFor(text: string, lengthMin = 3): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length + 1), lengthMin));
}

/** A Markdown code block. */
export function fenced(text: string, language = ""): string {
  const fence = fenceFor(text);
  return `${fence}${language}\n${text.replace(/\n$/, "")}\n${fence}`;
}

/** For instance `a, b and 3 more`. */
export function firstOf<Item>(items: Item[], shownMax: number, show: (item: Item) => string = String): string {
  const more = items.length > shownMax ? ` and ${items.length - shownMax} more` : "";
  return items.slice(0, shownMax).map(show).join(", ") + more;
}
