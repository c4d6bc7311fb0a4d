#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""usage: netlink-policy.py SPEC c|h

Print the module's netlink policies, or their declarations, from the YAML spec.

The kernel's ynl-gen-c.py cannot: it has no upper limit for a binary attribute,
skips the set that only rtnetlink uses, and writes ranges that Linux 6.1 rejects.
"""
import sys

import yaml

NOTICE = "/* Generated from uapi/mpnic.yaml by scripts/make/netlink-gen.sh; edit the YAML. */"
S16_MAX = 32767  # The limits inside struct nla_policy are this narrow.
INTEGERS = {"u8": 8, "u16": 16, "u32": 32, "u64": 64}


def c_name(name):
    return name.replace("-", "_")


class Policies:
    def __init__(self, spec):
        self.family = spec["name"]
        self.sets = {each["name"]: each for each in spec["attribute-sets"]}
        self.ranges = {}
        link = self.sets["link"]
        self.tables = [self.table("link", link, [a["name"] for a in link["attributes"]])]
        for op in spec["operations"]["list"]:
            names = [name for mode in ("do", "dump")
                     for name in op.get(mode, {}).get("request", {}).get("attributes", [])]
            if names:
                self.tables.append(self.table(op["name"], self.sets[op["attribute-set"]], names))

    def table(self, name, attr_set, names):
        """Return a declaration and its entries.

        A table spans its whole set, so that a handler may look up any attribute of the
        set. Generic netlink refuses those that have no entry.
        """
        attr_set = self.sets[attr_set.get("subset-of", attr_set["name"])]
        prefix = attr_set.get("name-prefix", f"{self.family}-a-{attr_set['name']}-")
        prefix = c_name(prefix).upper()
        unknown = set(names) - {attr["name"] for attr in attr_set["attributes"]}
        if unknown:
            sys.exit(f"{name}: no such attribute: {', '.join(sorted(unknown))}")
        entries = []
        for attr in attr_set["attributes"]:
            if attr["name"] in names:
                enum = prefix + c_name(attr["name"]).upper()
                entries.append(f"\t[{enum}] = {self.entry(enum, attr)},")
        array = f"{self.family}_{c_name(name)}_nl_policy[{prefix}MAX + 1]"
        return f"const struct nla_policy {array}", entries

    def entry(self, enum, attr):
        kind, checks = attr["type"], attr.get("checks", {})
        given = set(checks)
        if kind in INTEGERS and given and given <= {"min", "max"}:
            return self.integer(enum, kind, checks)
        if (kind in INTEGERS or kind == "flag") and not given:
            return f"{{ .type = NLA_{kind.upper()} }}"
        if kind in ("string", "binary") and given == {"max-len"}:
            nla = "NLA_NUL_STRING" if kind == "string" else "NLA_BINARY"
            return f"{{ .type = {nla}, .len = {checks['max-len']} }}"
        if kind == "binary" and given == {"exact-len"}:
            return f"NLA_POLICY_EXACT_LEN({checks['exact-len']})"
        if kind == "binary" and given == {"min-len", "max-len"}:
            return f"NLA_POLICY_RANGE(NLA_BINARY, {checks['min-len']}, {checks['max-len']})"
        sys.exit(f"{enum}: no policy is known for {kind} with the checks {sorted(given)}")

    def integer(self, enum, kind, checks):
        nla = f"NLA_{kind.upper()}"
        if max(checks.values()) > S16_MAX:
            name = f"{enum.lower()}_range"
            self.ranges[name] = checks.get("min", 0), checks.get("max", 2**INTEGERS[kind] - 1)
            return f"NLA_POLICY_FULL_RANGE({nla}, &{name})"
        if len(checks) == 2:
            return f"NLA_POLICY_RANGE({nla}, {checks['min']}, {checks['max']})"
        (limit, value), = checks.items()
        return f"NLA_POLICY_{limit.upper()}({nla}, {value})"

    def source(self):
        yield from ("// SPDX-License-Identifier: GPL-2.0", NOTICE, '#include "netlink/policy.h"')
        yield from ("", "/* Not const, since Linux 6.1 takes no such range. */")
        for name, (low, high) in self.ranges.items():
            yield f"static struct netlink_range_validation {name} = {{"
            yield from (f"\t.min = {low}, .max = {high},", "};", "")
        for declaration, entries in self.tables:
            yield from (declaration + " = {", *entries, "};", "")

    def header(self):
        guard = f"{self.family.upper()}_NETLINK_POLICY_H"
        yield from ("/* SPDX-License-Identifier: GPL-2.0 */", NOTICE)
        yield from (f"#ifndef {guard}", f"#define {guard}", "")
        yield from ("#include <net/netlink.h>", "", f'#include "../../uapi/{self.family}.h"', "")
        yield from (f"extern {declaration};" for declaration, _ in self.tables)
        yield from ("", "#endif")


def main():
    if len(sys.argv) != 3 or sys.argv[2] not in ("c", "h"):
        sys.exit(__doc__)
    with open(sys.argv[1], encoding="utf-8") as file:
        policies = Policies(yaml.safe_load(file))
    lines = policies.source() if sys.argv[2] == "c" else policies.header()
    print("\n".join(lines).rstrip())


if __name__ == "__main__":
    main()
