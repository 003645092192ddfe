import { fuzzyFilter, Input, visibleWidth } from "@earendil-works/pi-tui";
import { oneLine } from "../../../base/text.ts";
import type { App } from "../app.ts";
import { BLANK, cell, hints, type Line, rule, wrap } from "../draw/lines.ts";
import { bold, cyan, dim, plain, type Style } from "../draw/style.ts";
import { textPager } from "./pager.ts";
import { dispatch, type Panel } from "./panel.ts";
import { Selection } from "./selection.ts";

export interface Choice<Value> {
  label: string;
  detail?: string;
  /** What a search finds it by, besides its label. */
  keywords?: string;
  value: Value;
}

interface Question<Value> {
  title: string;
  text?: string;
  choices: Choice<Value>[];
  /** The choice to start on. */
  initial?: Value;
  searchable?: boolean;
}

const CHOICES_SHOWN_MAX = 10;

/** Resolves with undefined if the user backs out. */
export function choose<Value>(app: App, question: Question<Value>): Promise<Value | undefined> {
  return new Promise((resolve) => app.show(new Menu(app, question, resolve)));
}

export function searchField(): Input {
  const input = new Input({ prompt: " Search: ", placeholder: "type to filter", placeholderStyle: dim });
  input.focused = true;
  return input;
}

export function drawChoices<Value>(
  selection: Selection<Choice<Value>>,
  { height, active = true }: { height: number; active?: boolean },
  pick?: (value: Value) => void,
): Line[] {
  const shown = selection.window(height);
  const columns = Math.min(44, Math.max(...shown.map(({ item }) => visibleWidth(item.label))));
  return shown.map(({ item: { label, detail, value }, isCurrent, pointer }) => {
    const style: Style = !active ? dim : isCurrent ? (text) => bold(cyan(text)) : plain;
    const name = style(oneLine(label, 500));
    const text = detail ? `${cell(name, columns)}  ${dim(oneLine(detail, 500))}` : name;
    return { text: ` ${active ? pointer : "  "}${text}`, click: () => pick?.(value) };
  });
}

/** A dialog's text, cut to `height` lines. Tab opens the whole. */
export function drawExcerpt(lines: readonly string[], height: number): Line[] {
  const kept = Math.max(1, height - 1);
  const more = `… ${lines.length - kept} more lines, tab to read`;
  const shown = lines.length > kept + 1 ? [...lines.slice(0, kept), bold(more)] : lines;
  return shown.map((text) => ({ text: ` ${text}` }));
}

class Menu<Value> implements Panel {
  private readonly selection: Selection<Choice<Value>>;
  private readonly search = searchField();
  private matches: Choice<Value>[];

  constructor(
    private readonly app: App,
    private readonly question: Question<Value>,
    private readonly resolve: (value: Value | undefined) => void,
  ) {
    this.matches = question.choices;
    this.selection = new Selection((choice) => choice.value, question.initial);
    this.selection.update(this.matches);
  }

  draw(width: number, height: number): Line[] {
    const { title, text, searchable, choices } = this.question;
    const search = searchable ? this.search.render(width).map((line) => ({ text: line })) : [];
    const room = Math.max(1, Math.min(CHOICES_SHOWN_MAX, choices.length, height - 7));
    const list = drawChoices(this.selection, { height: room }, (value) => this.pick(value));
    if (list.length === 0) list.push({ text: dim("   Nothing matches.") });
    while (list.length < room) list.push(BLANK);
    const body = text ? [...drawExcerpt(wrap(text, width - 2), height - room - search.length - 5), BLANK] : [];
    const count = this.matches.length > room ? dim(` (${this.matches.length})`) : "";
    const keys = hints({ "↑↓": "choose", enter: "confirm", esc: "cancel" });
    return [
      BLANK,
      { text: rule(bold(title) + count, width, cyan) },
      ...body,
      ...search,
      ...list,
      BLANK,
      { text: ` ${keys}` },
    ];
  }

  press(key: string): void {
    const { title, text, searchable, choices } = this.question;
    const { current } = this.selection;
    const isBound = dispatch(key, {
      up: () => this.scroll(-1),
      down: () => this.scroll(1),
      enter: () => current && this.pick(current.value),
      tab: () => text && this.app.show(textPager(title, text)),
    });
    if (isBound || !searchable) return;
    this.search.handleInput(key);
    this.matches = fuzzyFilter(choices, this.search.getValue(), ({ label, keywords = "" }) => `${label} ${keywords}`);
    this.selection.reset();
    this.selection.update(this.matches);
  }

  scroll(lines: number): void {
    this.selection.move(lines);
  }

  closed(): void {
    this.resolve(undefined);
  }

  private pick(value: Value): void {
    this.resolve(value);
    this.app.close(this);
  }
}
