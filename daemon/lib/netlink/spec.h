/* SPDX-License-Identifier: GPL-2.0 */
/* Generated from uapi/mpnic.yaml by scripts/make/netlink-gen.sh; edit the YAML. */
#ifndef MPNIC_LIB_SPEC_H
#define MPNIC_LIB_SPEC_H

#include "lib/netlink/fields.h"
#include "uapi/mpnic.h"

extern const struct field_table mpnic_dev_reply;
extern const struct field_table mpnic_plane_reply;
extern const struct field_table mpnic_stranger_reply;
extern const struct field_table mpnic_peer_reply;
extern const struct field_table mpnic_path_reply;
extern const struct field_table mpnic_listed_reply;
extern const struct field_table mpnic_probe_reply;
extern const struct field_table mpnic_echo_reply;
extern const struct field_table mpnic_event_reply;
extern const struct field_table mpnic_detour_reply;
extern const struct field_table mpnic_link_request;
extern const struct field_table mpnic_dev_request;
extern const struct field_table mpnic_plane_request;
extern const struct field_table mpnic_probe_request;
extern const struct field_table mpnic_load_request;

/* A newer module's value is "unknown". What is no counter is NULL. */
const char *mpnic_state_name(enum mpnic_state value);
const char *mpnic_reason_name(enum mpnic_reason value);
const char *mpnic_direction_name(enum mpnic_direction value);
const char *mpnic_peer_state_name(enum mpnic_peer_state value);
const char *mpnic_oddity_name(enum mpnic_oddity value);
const char *mpnic_way_name(enum mpnic_way value);
const char *mpnic_dev_stat_name(unsigned int value);
const char *mpnic_plane_stat_name(unsigned int value);

#endif
