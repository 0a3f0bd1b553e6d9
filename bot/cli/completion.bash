# Bash completion for bisectbot.

_bisectbot() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} flag flags=()
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
        mapfile -t COMPREPLY < <(compgen -W "@COMMANDS@ help --help --version" -- "$word")
        return
    fi
    case ${COMP_WORDS[1]} in
    # @FLAGS@
    *) flags=(--help) ;;
    esac
    # A value that is one of a few words is completed here, and any other as a file.
    for flag in "${flags[@]}"; do
        if [[ $flag == "$previous="*\|* ]]; then
            flag=${flag#*=}
            mapfile -t COMPREPLY < <(compgen -W "${flag//|/ }" -- "$word")
            return
        fi
    done
    if [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${flags[*]%%=*}" -- "$word")
    fi
}

complete -o default -F _bisectbot bisectbot
