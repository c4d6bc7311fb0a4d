// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/util/util.h"
#include "mpctl/fleet/hostlist.h"
#include "mpctl/fleet/label.h"

#define DIGITS		"0123456789"
#define RULE		"---------------"

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !after(text, *prefixes))
		prefixes++;
	return *prefixes;
}

/* These come from other processes, so they may land between two pieces of a status. */
static bool is_noise(const char *line)
{
	static const char *const programs[] = {
		"slurmstepd:", "slurmstepd-", "srun: ", "salloc: ", "sbatch: ", "cpu-bind",
		"mpctl: warning: ", "debug1: ", "debug2: ", "debug3: ", NULL
	};

	return starts_with_any(line, programs);
}

/* Takes "gpu[1-3]", with clush's " (3)". Returns what follows, or NULL. */
static const char *take_name(struct label *l, const char *at)
{
	size_t len = strspn(at, HOSTLIST_NAME_CHARS "[],");
	const char *count = after(at + len, " (");

	if (!len || len > LABEL_MAX)
		return NULL;
	memcpy(l->name, at, len);
	l->name[len] = '\0';
	return (count ? after(count + strspn(count, DIGITS), ")") : NULL) ?: at + len;
}

/* "pdsh@login: h3: ssh exited ...", "clush: h3: command timeout", "srun: error: h3: task 2: ..." */
static bool parse_verdict(struct label *l, const char *line)
{
	const char *srun = after(line, "srun: error: "), *at = srun ?: after(line, "clush: ");

	if (after(line, "pdsh@"))
		at = after(line + strcspn(line, " "), " ");
	at = at ? take_name(l, at) : NULL;
	l->text = at ? after(at, ": ") : NULL;
	return l->text && (!srun || after(l->text, "task"));
}

/* Ranks are padded, and in a heterogeneous job follow their component: "P1  7: ". */
static bool parse_rank(struct label *l, const char *line)
{
	const char *at = line;
	size_t digits;

	if (at[0] == 'P' && strspn(at + 1, DIGITS) && at[1 + strspn(at + 1, DIGITS)] == ' ')
		at += 1 + strspn(at + 1, DIGITS);
	at += strspn(at, " ");
	digits = strspn(at, DIGITS);
	l->text = digits ? after(at + digits, ": ") : NULL;
	if (!l->text)
		return false;
	str_copy(l->name, "task ", sizeof(l->name));
	line += strspn(line, " ");
	str_append(l->name, sizeof(l->name), "%.*s", (int)(at + digits - line), line);
	return true;
}

static enum label_kind parse(struct label *l, const char *line)
{
	static const char *const outcomes[] = {
		" | CHANGED", " | SUCCESS", " | FAILED", " | UNREACHABLE", NULL
	};
	const char *at;

	if (parse_rank(l, line))
		return is_noise(l->text) ? LABEL_NOISE : LABEL_RANK;
	if (line[0] == ' ')
		return LABEL_NONE;
	if (parse_verdict(l, line))
		return LABEL_VERDICT;
	if (is_noise(line) || after(line, "pdsh@") || after(line, "clush: "))
		return LABEL_NOISE;
	at = take_name(l, line);
	if (at && starts_with_any(at, outcomes)) {
		l->text = at + strlen(" | ");
		return LABEL_HEADING;
	}
	l->text = at ? after(at, ": ") : NULL;
	if (!l->text)
		return LABEL_NONE;
	return is_noise(l->text) ? LABEL_NOISE : LABEL_WORD;
}

void label_parse(struct label *l, const char *line)
{
	l->kind = parse(l, line);
	if (l->kind == LABEL_NONE)
		l->text = line;
}

bool label_is_rule(const char *line)
{
	return after(line, RULE) && !line[strspn(line, "-")];
}

bool label_parse_heading(struct label *l, const char *line)
{
	l->kind = LABEL_HEADING;
	l->text = take_name(l, line);
	return l->text && !l->text[0];
}

bool label_is_host(const char *name, const char *text)
{
	static const char *const programs[] = { "python", "pam_", "x11", "X11", NULL };
	static const char *const failures[] = {
		"ssh: ", "mpctl: ", "sudo: ", "Permission denied", "Host key verification", NULL
	};

	if (hostlist_check(name) || starts_with_any(name, programs))
		return false;
	/* A shell's own "bash: line 1: mpctl: not found" has no host before it. */
	return strpbrk(name, DIGITS) || (starts_with_any(text, failures) && !strstr(name, "sh")) ||
	       after(text, "ssh: ") || strstr(text, "sh: ");
}
