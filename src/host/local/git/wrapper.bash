#!/usr/bin/env bash
# Stands in for git in the sandbox, where git cannot write its config or the protected files, and would go on regardless.
# It guards nothing: the sandbox does. Its folder is its scratch space. It must run on bash 3.2, which macOS has.
here=${0%/*}
PATH=${PATH//"$here:"/}
source "$here/facts" # Sets common, is_open, is_private, protected and hidden.

options=()
while [[ $1 == -* ]]; do
  case $1 in -C | -c | --git-dir | --work-tree | --namespace) options+=("$1") && shift ;; esac
  options+=("$1") && shift
done
[[ $# == 0 ]] && exec git "${options[@]}"
verb=$1 && shift
args=("$@")

run() { git "${options[@]}" "$@"; }
query() { run "$@" 2>/dev/null; }
has() {
  local arg
  for arg in "${args[@]}"; do [[ $arg =~ ^($1)$ ]] && return; done
  return 1
}
refuse() {
  echo "git $verb was not run: $1. To run it as it is, repeat it with \`unsandboxed: true\`, which asks the user." >&2
  exit 1
}

[[ $(query rev-parse --path-format=absolute --git-common-dir) -ef $common ]] || exec git "${options[@]}" "$verb" "$@"
# LFS stores each changed file that it compares, even for `git status`.
[[ $is_open ]] || exec git "${options[@]}" -c "lfs.storage=$here/lfs" "$verb" "$@"

# The commits that the arguments name, or else the one given.
commits() {
  local arg found
  for arg in "${args[@]}"; do
    [[ $arg == -- ]] && break
    [[ $arg == - ]] && arg='@{-1}'
    [[ $arg == -* ]] && continue
    [[ $verb == stash && $arg =~ ^[0-9]+$ ]] && arg="stash@{$arg}"
    found+=" $(query rev-parse -q --verify "$arg^{commit}" || query for-each-ref --format='%(objectname)' "refs/remotes/*/$arg")"
  done
  [[ $found == *[0-9a-f]* ]] && echo "$found" || query rev-parse -q --verify "$1"
}
among_protected() { query "$@" -- "${protected[@]/#/:(top,literal)}"; }
differing() { among_protected diff --name-only "$@"; }
touched_by() { among_protected log --format= --name-only "$@"; }

# Prints the protected files that the command would have to write.
in_the_way() {
  local commit
  case $verb in
    checkout | switch)
      has '\.|-f|--force|--discard-changes' && differing
      has -- && ! has '\.' || for commit in $(commits HEAD); do differing HEAD "$commit"; done ;;
    restore) has '\.|:/' && ! has '-S|--staged' && differing ;;
    reset) has '--hard|--merge|--keep' && for commit in $(commits HEAD); do differing "$commit"; done ;;
    merge) has '--(abort|continue|quit)' || for commit in $(commits '@{u}'); do differing "HEAD...$commit"; done ;;
    rebase) has '--(abort|continue|quit|skip)' || for commit in $(commits '@{u}'); do touched_by "HEAD...$commit"; done ;;
    pull)
      local arg source=()
      for arg in "${args[@]}"; do [[ $arg == -* ]] || source+=("$arg"); done
      query fetch -q "${source[@]}" || return
      differing HEAD...FETCH_HEAD
      has '-r|--rebase(=.*)?' && touched_by FETCH_HEAD..HEAD ;;
    cherry-pick | revert) has '--(abort|continue|quit|skip)' || for commit in $(commits HEAD); do touched_by -1 "$commit"; done ;;
    # With a path, it cleans only that.
    clean) has '-[a-z]*[xX][a-z]*' && { has '\.' || ! has '[^-].*'; } && ! has '-[a-zA-Z]*n[a-zA-Z]*|--dry-run' && among_protected ls-files --others ;;
    stash)
      case ${args[0]} in
        pop | apply) for commit in $(commits stash); do differing "$commit^" "$commit"; touched_by -1 "$commit^3"; done ;;
        '' | push | save | -*)
          has -- || differing HEAD
          has '-a|--all' && among_protected ls-files --others ;;
      esac ;;
  esac
}

# Prints the hidden files, which look deleted from here, whose deletion the command would record.
taken_for_deleted() {
  local index=$here/index.$$
  if [[ $verb == commit ]] && has '-[a-z]*a[a-z]*|--all'; then
    query diff --name-only -- "${hidden[@]/#/:(top,literal)}"
  elif [[ $verb == add ]] && cp "$(query rev-parse --path-format=absolute --git-path index)" "$index" 2>/dev/null; then
    GIT_INDEX_FILE=$index query add "${args[@]}" >/dev/null </dev/null
    comm -23 <(query ls-files -- "${hidden[@]/#/:(top,literal)}") <(GIT_INDEX_FILE=$index query ls-files -- "${hidden[@]/#/:(top,literal)}")
  fi
}

if [[ ${#hidden[@]} != 0 ]]; then
  file=$(taken_for_deleted | head -1)
  [[ $file ]] && refuse "it would record $file as deleted, which the sandbox only hides. Name the files that you mean"
fi
if [[ ${#protected[@]} != 0 ]]; then
  file=$(in_the_way | head -1)
  [[ $file ]] && refuse "it would change $file, which the sandbox protects"
  [[ $verb == clean ]] || { [[ $verb == stash && ${args[0]} != show ]] && has '-[a-z]*u[a-z]*|--include-untracked'; } &&
    file=$(among_protected ls-files --others --exclude-standard | head -1)
  if [[ $file ]]; then
    echo "git $verb leaves $file in place, which the sandbox protects. Only \`unsandboxed: true\` can remove it." >&2
    ignored=$(query config --path core.excludesFile || echo "${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore")
    { cat "$ignored" 2>/dev/null; echo; printf '/%s\n' "${protected[@]}" | sed 's/[][*?\\ ]/\\&/g'; } >"$here/ignore.$$"
    options+=(-c "core.excludesFile=$here/ignore.$$")
  fi
fi

# Whether `submodule update` has nothing to do. In the user's repository git would write to each submodule even then, and fail.
submodules_are_current() {
  local arg status
  for arg in "${args[@]:1}"; do [[ $arg =~ ^(--init|--recursive|--checkout|--quiet|-q|--depth=.*)$ ]] || return; done
  status=$(query submodule status --recursive) && ! grep -q '^[^ ]' <<<"$status"
}

view=$here/common
case "$verb ${args[0]}" in
  'remote rename' | 'remote remove' | 'remote rm' | 'lfs install' | 'sparse-checkout '[sadir]*) refuse "it changes git's settings" ;;
  'worktree '[amr]*) refuse "it changes the repository's worktrees" ;;
  'submodule add' | 'submodule deinit') refuse "it changes git's settings" ;;
  'submodule update') [[ $is_private ]] || { submodules_are_current && exit || refuse "it changes the submodules' repositories"; } ;;
  # Husky sets this at each install. Told that it had, it would go on to rewrite its protected hooks, and fail the install.
  'config core.hooksPath') exec git "${options[@]}" config "$@" ;;
  'gc '* | 'repack '* | 'prune '*) [[ $is_private ]] || refuse "it rewrites the packs that hold the history" ;;
esac
case $verb in
  branch | checkout | switch | push) needs_view=1 ;;
  fetch | pull) has --set-upstream && needs_view=1 ;;
esac
# These read what the others have set.
if [[ -d $view && $verb =~ ^(status|fetch|pull|merge|reset|config|remote|log|diff|show|rev-parse|rev-list|for-each-ref)$ ]]; then
  cmp -s "$view/config" "$common/config" || needs_view=1
fi
[[ $needs_view ]] || exec git "${options[@]}" "$verb" "$@"

# Git gets a common folder of links to the real one, with a config of its own, from which Coppice later takes the branches.
if [[ ! -d $view ]]; then
  mkdir "$view" "$here/hooks" && cp "$common/config" "$view/config" && cp "$view/config" "$here/config.before" || exit
  for name in HEAD objects refs packed-refs reftable logs info hooks shallow worktrees modules rr-cache; do links+=("$common/$name"); done
  ln -s "${links[@]}" "$view"
  # A hook may use other repositories, so it must not inherit the variable.
  for hook in "$(query rev-parse --path-format=absolute --git-path hooks)"/*; do
    [[ -x $hook && -f $hook && $hook != *.sample ]] || continue
    printf '#!/usr/bin/env bash\nunset GIT_COMMON_DIR\nGIT_CONFIG_PARAMETERS=%q exec %q "$@"\n' "$GIT_CONFIG_PARAMETERS" "$hook" >"$here/hooks/${hook##*/}"
    chmod +x "$here/hooks/${hook##*/}"
  done
fi
# Renaming the current branch replaces the link.
restore_head() { [[ -L $view/HEAD ]] || { cat "$view/HEAD" >"$common/HEAD" && ln -sf "$common/HEAD" "$view/HEAD"; }; }
trap restore_head EXIT
lfs=$(query config lfs.storage || echo lfs)
[[ $lfs == /* ]] || lfs=$common/$lfs
GIT_COMMON_DIR=$view run -c "core.hooksPath=$here/hooks" -c "lfs.storage=$lfs" "$verb" "$@"
