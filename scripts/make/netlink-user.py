#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""usage: netlink-user.py SPEC c|h

Print the tables by which user space reads and writes the family's messages, and the names of
its values; or their declarations. daemon/lib/netlink/fields.h explains the tables.

An attribute lives in the member of its own name, so the build fails until a structure has a
member for a new one.
"""
import sys

import yaml

NOTICE = "/* Generated from uapi/mpnic.yaml by scripts/make/netlink-gen.sh; edit the YAML. */"

# Attribute set: the structure that a reply is read into.
REPLIES = {
    "dev": "mpnic_dev", "plane": "mpnic_plane", "stranger": "mpnic_stranger",
    "peer": "mpnic_peer", "path": "mpnic_path", "listed": "mpnic_listed",
    "probe": "mpnic_ping", "echo": "mpnic_echo", "event": "mpnic_event",
    "detour": "mpnic_detour",
}
# Attribute set: the structure that a request is written from.
REQUESTS = {
    "link": "mpnic_create", "dev": "mpnic_dev_change", "plane": "mpnic_plane_change",
    "probe": "mpnic_ping", "load": "mpnic_load",
}
# Structure: the attributes that it has no plain member for. The client takes them as arguments.
LEFT_OUT = {
    "mpnic_plane": "dev-id force",
    "mpnic_listed": "dev-id",
    "mpnic_create": "port key accept-key open",
    "mpnic_dev_change": "id key accept-key open host-bits info accelerate network router",
    "mpnic_plane_change": "dev-id index port",
    "mpnic_ping": "dev-id node sample discover",
    "mpnic_load": "dev-id node plane",
}
# The member that says whether an attribute is present, how many there are, or how long it is.
COMPANIONS = {
    "mpnic_dev.fingerprint": ("LIST", "n_fingerprints"),
    "mpnic_dev.network": ("LIST", "n_networks"),
    "mpnic_dev.info": ("SIZED", "info_len"),
    "mpnic_plane.address": ("LIST", "n_addresses"),
    "mpnic_plane.foreign-fabric-id": ("OPTIONAL", "has_foreign_fabric_id"),
    "mpnic_plane.neighbour": ("OPTIONAL", "has_neighbour"),
    "mpnic_stranger.node": ("OPTIONAL", "has_node"),
    "mpnic_peer.info": ("SIZED", "info_len"),
    "mpnic_detour.node": ("OPTIONAL", "has_node"),
    "mpnic_listed.node": ("OPTIONAL", "has_node"),
    "mpnic_plane_change.drain": ("OPTIONAL", "set_drain"),
    "mpnic_plane_change.weight": ("OPTIONAL", "set_weight"),
    "mpnic_plane_change.hold-ms": ("OPTIONAL", "set_hold"),
}


def c_name(name):
    return name.replace("-", "_")


def name_of(entry):
    return entry if isinstance(entry, str) else entry["name"]


class Tables:
    def __init__(self, spec):
        self.sets = {each["name"]: each for each in spec["attribute-sets"]}
        self.enums = [each for each in spec["definitions"] if each["type"] == "enum"]
        self.counters = [name for name in self.sets if name.endswith("-stats")]
        self.operations = spec["operations"]["list"]
        self.tables = [(name, "reply", struct) for name, struct in REPLIES.items()]
        self.tables += [(name, "request", struct) for name, struct in REQUESTS.items()]

    def attributes(self, set_name, side=None):
        """Return those that some operation has on that side, or all if none uses the set."""
        used = set()
        for op in self.operations:
            if self.sets[op["attribute-set"]].get("subset-of", op["attribute-set"]) != set_name:
                continue
            lists = [op.get(mode, {}).get(side) for mode in ("do", "dump")]
            lists.append(op.get("event") if side == "reply" else None)
            used.update(name for each in lists if each for name in each.get("attributes", []))
        return [attr for attr in self.sets[set_name]["attributes"]
                if attr["type"] != "pad" and (not used or attr["name"] in used)]

    def constant(self, set_name, attr):
        prefix = self.sets[set_name].get("name-prefix", f"mpnic-a-{set_name}-")
        return c_name(prefix + attr["name"]).upper()

    def field(self, struct, attr):
        member, kind = c_name(attr["name"]), attr["type"].upper()
        if kind == "NEST":
            if attr["nested-attributes"] not in self.counters:
                return "{ .type = FIELD_NEST }"
            kind = "COUNTERS"
        elif kind == "BINARY" and member == "address":
            kind = "ADDRESS"
        elif kind == "BINARY" and member == "network":
            kind = "PREFIX"
        shape, companion = COMPANIONS.get(f"{struct}.{attr['name']}", (None, None))
        if attr.get("multi-attr") and shape != "LIST":
            sys.exit(f"{struct}.{attr['name']}: COMPANIONS must name the member that counts it")
        if not shape:
            return f"FIELD({kind}, {member})"
        return f"{shape}({kind}, {companion[2:] if shape == 'LIST' else member}, {companion})"

    def name_functions(self):
        """Yield a declaration, the names by constant, and the name of any other value."""
        for enum in self.enums:
            name = c_name(enum["name"])
            names = {c_name(f"mpnic-{name}-{name_of(entry)}").upper(): name_of(entry)
                     for entry in enum["entries"]}
            yield f"const char *mpnic_{name}_name(enum mpnic_{name} value)", names, '"unknown"'
        for name in self.counters:
            names = {self.constant(name, attr): c_name(attr["name"])
                     for attr in self.attributes(name)}
            yield f"const char *mpnic_{c_name(name)[:-1]}_name(unsigned int value)", names, "NULL"

    def source(self):
        yield from ("// SPDX-License-Identifier: GPL-2.0", NOTICE)
        yield from ('#include "lib/netlink/client.h"', '#include "lib/netlink/spec.h"', "")
        for name, side, struct in self.tables:
            yield f"#define OBJECT struct {struct}"
            yield f"static const struct field {c_name(name)}_{side}[] = {{"
            for attr in self.attributes(name, side):
                if attr["name"] not in LEFT_OUT.get(struct, "").split():
                    yield f"\t[{self.constant(name, attr)}] = {self.field(struct, attr)},"
            table = f"{c_name(name)}_{side}"
            yield from ("};", "", "#undef OBJECT")
            yield f"const struct field_table mpnic_{table} = FIELD_TABLE({table});"
            yield ""
        for declaration, names, other in self.name_functions():
            yield from (declaration, "{", "\tstatic const char *const names[] = {")
            yield from (f'\t\t[{constant}] = "{name}",' for constant, name in names.items())
            yield from ("\t};", "", f"\treturn value < ARRAY_SIZE(names) ? names[value] : {other};")
            yield from ("}", "")

    def header(self):
        yield from ("/* SPDX-License-Identifier: GPL-2.0 */", NOTICE)
        yield from ("#ifndef MPNIC_LIB_SPEC_H", "#define MPNIC_LIB_SPEC_H", "")
        yield from ('#include "lib/netlink/fields.h"', '#include "uapi/mpnic.h"', "")
        yield from (f"extern const struct field_table mpnic_{c_name(name)}_{side};"
                    for name, side, _ in self.tables)
        yield from ("", '/* A newer module\'s value is "unknown". What is no counter is NULL. */')
        yield from (f"{declaration};" for declaration, _, _ in self.name_functions())
        yield from ("", "#endif")


def main():
    if len(sys.argv) != 3 or sys.argv[2] not in ("c", "h"):
        sys.exit(__doc__)
    with open(sys.argv[1], encoding="utf-8") as file:
        tables = Tables(yaml.safe_load(file))
    print("\n".join(tables.source() if sys.argv[2] == "c" else tables.header()).rstrip())


if __name__ == "__main__":
    main()
