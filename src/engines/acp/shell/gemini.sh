# Every bash below Gemini CLI reads this, a script that launches it included. Only its commands have GEMINI_CLI set.
[ -z "${GEMINI_CLI-}" ] || . "${BASH_ENV%/*}/conceal.sh"
