import { type AutocompleteProvider, CombinedAutocompleteProvider } from "@earendil-works/pi-tui";
import { printable } from "../../base/text.ts";
import type { App } from "./app.ts";
import { commandsFor } from "./commands.ts";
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
    if (lines.length === 1 && /^\/[\w-]*$/.test(before)) {
      const commands = commandsFor(app, before.slice(1));
      const items = commands.map(({ name, summary }) => ({ value: name, label: `/${name}`, description: summary }));
      return { items, prefix: before };
    }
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
