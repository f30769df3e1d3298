# shellcheck shell=bash
# Completes ectype's verbs and options from its own --help. Anything else is taken to be a file.

_ectype() {
    local program=$1 word=$2 choices=
    if ((COMP_CWORD == 1)); then
        choices=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')
    elif [[ $word == -* ]]; then
        choices="--help $("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(--[a-z-]*\) .*/\1/p')"
    elif ((COMP_CWORD == 2)); then
        choices=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null |
            sed -En 's/^(usage:| +) ectype [a-z]+ ([a-z]+).*/\2/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _ectype ectype
