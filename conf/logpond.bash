# Bash completion for logpond. Commands and options come from the program's own help.
# shellcheck shell=bash

_logpond() {
    local program=${1/#\~/$HOME} current=$2 previous=$3 command='' word words='' skip='' config=''
    # Bash breaks --option=value into three words.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current == = ]] && current=

    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word == -c || $word == --config || $word == = ]]; then
            skip=yes
        elif [[ $skip ]]; then
            skip=
            config=${word/#\~/$HOME}
        elif [[ ! $command ]]; then
            command=$word
        fi
    done

    local help argument
    help=$("$program" ${command:+"$command"} --help 2>/dev/null)
    if [[ $previous == -c || $previous == --config ]]; then
        argument=FILE
    elif [[ $help =~ \ "$previous"(,\ --[a-z-]+)?\ ([A-Z]+)\  ]]; then
        argument=${BASH_REMATCH[2]}
    elif [[ $command == import && $current != -* ]]; then
        argument=FILE
    fi

    case ${argument-} in
    FILE)
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -f -- "$current")
        return
        ;;
    LEVEL) words='debug info notice warning err crit alert emerg' ;;
    FORMAT) words='text json ecs csv pretty rfc5424 rfc3164 raw' ;;
    '')
        if [[ $command == refused && $current != -* ]]; then
            words=$("$program" check ${config:+-c "$config"} 2>/dev/null |
                sed -En 's/^  sink ([^:]+):.*/\1/p')
        elif [[ $command == alert && $current != -* && $previous =~ ^(try|test|forget)$ ]]; then
            words=$("$program" check ${config:+-c "$config"} 2>/dev/null | sed -n 's/^  alert //p')
        elif [[ $command == alert && $current != -* ]]; then
            words='try test forget'
        elif [[ $command ]]; then
            words=$(sed -En '/^Options:/,$ s/^  (-.,|   ) (--[a-z-]+).*/\2/p' <<<"$help")
        elif [[ $current == -* ]]; then
            words='--config --help --version'
        else
            words=$(sed -En '/^Commands:/,/^$/ s/^  ([a-z-]+).*/\1/p' <<<"$help")
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _logpond logpond
