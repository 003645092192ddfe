import { type AutocompleteProvider, CombinedAutocompleteProvider } from "@earendil-works/pi-tui";
import { CUSTOM_PREFIX } from "../../base/command-line.ts";
import { printable } from "../../base/text.ts";
import { completions, nameBeingTyped } from "../view/commands.ts";
import type { App } from "./app.ts";
import { commandNamed, commandsFor } from "./commands.ts";
import { FileFinder } from "./mentions.ts";

const OPEN_MENTION = /(?<=^|[\s(])@(?:"[^"]*|[^\s"]*)$/;

/** Completes the commands that can work now, `@file` by search, and any path on Tab. */
export function completionFor(app: App): AutocompleteProvider {
  const finder = new FileFinder();
  const paths = () => new CombinedAutocompleteProvider([], app.launch.folder);

  async function listFolder(query: string, signal: AbortSignal) {
    const typed = `"${query}`;
    const found = await paths().getSuggestions([typed], 0, typed.length, { signal, force: true });
    return (found?.items ?? []).map(({ label, value }) => ({
      label,
      value: `@${/\s/.test(value) ? value : value.replaceAll('"', "")}`,
    }));
  }

  const suggest: AutocompleteProvider["getSuggestions"] = async (lines, row, column, options) => {
    const before = lines[row]?.slice(0, column) ?? "";
    const typed = lines.length === 1 ? nameBeingTyped(before) : undefined;
    const commands = typed === undefined ? [] : await commandItems(app, typed);
    if (commands.length > 0) return { items: commands, prefix: before };
    const [mention] = OPEN_MENTION.exec(before) ?? [];
    if (!mention) return options.force ? paths().getSuggestions(lines, row, column, options) : null;
    const query = mention.replace(/^@"?/, "");
    const found = /^(\/|~|\.\.?\/)/.test(query) ? [] : await finder.suggest(app.launch.folder, query);
    const items = found.length > 0 ? found : await listFolder(query, options.signal);
    // A name that is typed in full needs no menu, which would take the Enter that sends.
    return items.some(({ value }) => value === mention && !value.endsWith("/")) ? null : { items, prefix: mention };
  };

  return {
    applyCompletion: (...given) => paths().applyCompletion(...given),
    async getSuggestions(...given) {
      const found = await suggest(...given);
      const items = found?.items.filter(({ value }) => value === printable(value)) ?? [];
      return found && items.length > 0 ? { ...found, items } : null;
    },
  };
}

/** Enter runs the first, so a whole name comes before all that only begin so. */
async function commandItems(app: App, typed: string) {
  const builtIn = commandsFor(app, typed).map(({ name, summary }) => ({
    value: name,
    label: `/${name}`,
    description: summary,
  }));
  // The built-in commands, /quit among them, must work without the daemon.
  const [listed] = await Promise.allSettled([app.calls.call("commands", { target: app.agent?.id })]);
  const custom = completions(listed.status === "fulfilled" ? listed.value : [], typed).map(
    ({ name, argumentHint, description }) => {
      const value = commandNamed(name) ? CUSTOM_PREFIX + name : name;
      return { value, label: `/${value}`, description: [argumentHint, description].filter(Boolean).join(" · ") };
    },
  );
  if (commandNamed(typed)) return builtIn.length > 0 ? [...builtIn, ...custom] : [];
  const isWhole = ({ value }: { value: string }) => Number(value === typed || value.endsWith(`:${typed}`));
  return [...builtIn, ...custom].sort((a, b) => isWhole(b) - isWhole(a));
}
