# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for mpctl(8). The program itself knows its commands and objects.

_mpctl()
{
	local current=${COMP_WORDS[COMP_CWORD]} word

	COMPREPLY=()
	while IFS= read -r word; do
		if [[ $word == :files ]]; then
			compopt -o default 2>/dev/null
		elif [[ $word == "$current"* && ($word != -* || $current == -*) ]]; then
			COMPREPLY+=("$word")
		fi
	done < <("${COMP_WORDS[0]}" --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null)
}

complete -F _mpctl mpctl
