import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { InputOf } from "../../client/api.ts";
import { completions, nameBeingTyped } from "../view/commands.ts";
import { useQuery } from "./hooks.ts";

const SHOWN_MAX = 8;

interface Props {
  /** Whose commands to offer. */
  where: InputOf<"commands">;
  text: string;
  setText(text: string): void;
  /** The box that holds `text`. */
  children: ComponentChildren;
}

/** Offers custom commands while a name is typed. Arrows choose, Tab or Enter takes one, and Escape closes the list. */
export function WithCommandMenu({ where, text, setText, children }: Props) {
  const typed = nameBeingTyped(text);
  const { answer = [] } = useQuery("commands", where, typed === undefined);
  const [choice, setChoice] = useState({ text, index: 0, closed: false });
  const { index, closed } = choice.text === text ? choice : { index: 0, closed: false };
  const offered = typed === undefined || closed ? [] : completions(answer, typed).slice(0, SHOWN_MAX);
  const take = (name: string) => setText(`/${name} `);

  const onKey = (event: KeyboardEvent) => {
    const name = offered[index]?.name;
    if (name === undefined || event.isComposing || event.shiftKey) return;
    const move = (by: number) => setChoice({ text, index: (index + by + offered.length) % offered.length, closed });
    if (event.key === "ArrowDown") move(1);
    else if (event.key === "ArrowUp") move(-1);
    else if (event.key === "Escape") setChoice({ text, index, closed: true });
    else if (event.key === "Tab" || (event.key === "Enter" && name !== typed)) take(name);
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  return (
    <div class="with-commands" onKeyDownCapture={onKey}>
      {children}
      {offered.length > 0 && (
        <div class="command-menu" role="listbox" aria-label="Commands">
          {offered.map(({ name, argumentHint, description }, at) => (
            <div
              key={name}
              role="option"
              tabIndex={-1}
              aria-selected={at === index}
              onMouseDown={(event) => {
                // The box keeps the focus.
                event.preventDefault();
                take(name);
              }}
            >
              <code>/{name}</code> <small>{[argumentHint, description].filter(Boolean).join(" · ")}</small>
            </div>
          ))}
        </div>
      )}
    </div>
  );
}
