// Completion scripts, made from the commands' own declarations.
import { EFFORTS } from "../../../base/message.ts";
import { shellQuoted as quote } from "../../../base/text.ts";
import { type Command, command, type Option, usageError } from "../command.ts";
import { print } from "../output.ts";

const HELP: Option = { short: "h", help: "Show help" };

const optionsOf = ({ options }: Command) => Object.entries({ ...options, help: HELP });
const named = (commands: Command[]) => commands.filter(({ name }) => name !== "");

/** The words that an option or an argument takes, where they are known without the daemon. */
function wordsFor(placeholder = ""): readonly string[] {
  if (placeholder === "LEVEL") return EFFORTS;
  if (placeholder === "SHELL") return Object.keys(SCRIPTS);
  return /^\[?([a-z-]+(?:\|[a-z-]+)+)/.exec(placeholder)?.[1]?.split("|") ?? [];
}

function bash(commands: Command[]): string {
  const cases = commands.flatMap((each) => {
    const options = optionsOf(each);
    const words = each.name ? wordsFor(each.usage) : named(commands).map(({ name }) => name);
    const valued = options.filter(([, { value }]) => value);
    return [
      ...valued.map(
        ([name, { value }]) => `    "${each.name} --${name} "*) words=${quote(wordsFor(value).join(" "))} ;;`,
      ),
      `    "${each.name} "*" -"*) words=${quote(options.map(([name]) => `--${name}`).join(" "))} ;;`,
      `    "${each.name} ${each.name || "coppice"} "*) words=${quote(words.join(" "))} ;;`,
    ];
  });
  return `_coppice() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD - 1]} name= words=
  if ((COMP_CWORD == 1)); then previous=coppice; elif [[ \${COMP_WORDS[1]} != -* ]]; then name=\${COMP_WORDS[1]}; fi
  case "$name $previous $current" in
${cases.join("\n")}
  esac
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _coppice coppice`;
}

function zsh(commands: Command[]): string {
  const action = (placeholder: string) => {
    const words = wordsFor(placeholder);
    return words.length > 0 ? `(${words.join(" ")})` : "_files";
  };
  const cases = commands.map((each) => {
    const options = optionsOf(each).map(([name, { value, help, multiple }]) => {
      const takes = value ? `:${value.replaceAll(":", "\\:")}:${action(value)}` : "";
      return quote(`${multiple ? "*" : ""}--${name}[${help.replace(/[[\]\\]/g, "\\$&")}]${takes}`);
    });
    const rest = each.usage ? [quote(`*:argument:${action(each.usage)}`)] : [];
    return `    ${quote(each.name)}) _arguments ${[...options, ...rest].join(" ")} ;;`;
  });
  const described = named(commands).map(({ name, summary }) => quote(`${name}:${summary}`));
  return `_coppice() {
  local name= commands=(${described.join(" ")})
  if [[ $words[2] != -* ]]; then
    if ((CURRENT == 2)); then _describe command commands; return; fi
    name=$words[2]; shift words; ((CURRENT--))
  fi
  case $name in
${cases.join("\n")}
  esac
}
compdef _coppice coppice`;
}

function fish(commands: Command[]): string {
  const lines = commands.flatMap((each) => {
    const { name, summary, usage } = each;
    const when = `complete -c coppice -n ${quote(name ? `__fish_seen_subcommand_from ${name}` : "__fish_use_subcommand")}`;
    const offering = (words: readonly string[]) => (words.length > 0 ? ` -f -a ${quote(words.join(" "))}` : "");
    return [
      name && `complete -c coppice -n __fish_use_subcommand -f -a ${name} -d ${quote(summary)}`,
      wordsFor(usage).length > 0 && when + offering(wordsFor(usage)),
      ...optionsOf(each).map(([long, { short, value, help }]) => {
        return `${when} -l ${long}${short ? ` -s ${short}` : ""}${value ? ` -r${offering(wordsFor(value))}` : ""} -d ${quote(help)}`;
      }),
    ];
  });
  return lines.filter(Boolean).join("\n");
}

const SCRIPTS: Record<string, (commands: Command[]) => string> = { bash, zsh, fish };

export function completions(commands: () => Command[]): Command {
  return command({
    name: "completions",
    usage: "SHELL",
    summary: "Print the completion script for bash, zsh or fish",
    details:
      'Put `eval "$(coppice completions bash)"` in ~/.bashrc, the same with zsh after compinit in ~/.zshrc, or ' +
      "`coppice completions fish | source` in config.fish.",
    options: {},
    async run({ args: [shell = ""] }) {
      const script = Object.entries(SCRIPTS).find(([name]) => name === shell.toLowerCase())?.[1];
      if (!script) throw usageError(`There are completions for ${Object.keys(SCRIPTS).join(", ")}. Name one of them.`);
      return void print(script(commands()));
    },
  });
}
