/* SPDX-License-Identifier: GPL-2.0 */
/* Switch ports' names, which vendors print both long and short. */
#ifndef MPCTL_PORTNAME_H
#define MPCTL_PORTNAME_H

/* As strcmp(), and 0 for two spellings of one port, such as Eth1/3 and Ethernet1/3. */
int portname_compare(const char *a, const char *b);

#endif
