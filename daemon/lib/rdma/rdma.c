// SPDX-License-Identifier: GPL-2.0
/* RDMA netlink: devices, their ports, and who uses them. */
#include <dirent.h>
#include <errno.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/netlink/netlink.h"
#include "lib/rdma/rdma.h"

#define QP_READY_TO_RECEIVE	2
#define QP_READY_TO_SEND	3
#define USERS_NAMED		8
#define DOMAINS_MAX		1024
#define TGID			"Tgid:\t"

struct fields {
	const struct nlattr *attr[RDMA_NLDEV_ATTR_MAX];
};

static int keep_field(const struct nlattr *attr, void *arg)
{
	struct fields *f = arg;

	if (mnl_attr_get_type(attr) < RDMA_NLDEV_ATTR_MAX)
		f->attr[mnl_attr_get_type(attr)] = attr;
	return MNL_CB_OK;
}

static uint32_t number(const struct fields *f, enum rdma_nldev_attr type)
{
	const struct nlattr *attr = f->attr[type];

	if (attr && !mnl_attr_validate(attr, MNL_TYPE_U8))
		return mnl_attr_get_u8(attr);
	return attr && !mnl_attr_validate(attr, MNL_TYPE_U32) ? mnl_attr_get_u32(attr) : 0;
}

static const char *text(const struct fields *f, enum rdma_nldev_attr type)
{
	const struct nlattr *attr = f->attr[type];

	return attr && !mnl_attr_validate(attr, MNL_TYPE_NUL_STRING) ? mnl_attr_get_str(attr) : "";
}

static struct nlmsghdr *request(struct mpnic_client *c, enum rdma_nldev_command cmd, uint16_t flags)
{
	return netlink_start(c, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, cmd), flags);
}

static int read_device(const struct nlmsghdr *msg, void *arg)
{
	struct rdma_links *links = arg;
	struct fields f = {};
	uint32_t ports;

	mnl_attr_parse(msg, 0, keep_field, &f);
	ports = number(&f, RDMA_NLDEV_ATTR_PORT_INDEX);
	for (uint32_t port = 1; port <= ports && links->count < RDMA_LINKS_MAX; port++) {
		struct rdma_link *link = &links->link[links->count++];

		*link = (struct rdma_link){
			.index = number(&f, RDMA_NLDEV_ATTR_DEV_INDEX),
			.port = port,
			.roce = !strcmp(text(&f, RDMA_NLDEV_ATTR_DEV_PROTOCOL), "roce"),
		};
		str_copy(link->name, text(&f, RDMA_NLDEV_ATTR_DEV_NAME), sizeof(link->name));
	}
	return 0;
}

static int read_port(const struct nlmsghdr *msg, void *arg)
{
	struct rdma_link *link = arg;
	struct fields f = {};

	mnl_attr_parse(msg, 0, keep_field, &f);
	link->ifindex = link->roce ? number(&f, RDMA_NLDEV_ATTR_NDEV_INDEX) : 0;
	link->state = number(&f, RDMA_NLDEV_ATTR_PORT_STATE);
	return 0;
}

/* Opening the socket would make the kernel load the RDMA core. */
static bool host_has_rdma(void)
{
	DIR *dir = opendir(RDMA_SYSFS);
	const struct dirent *entry;
	bool found = false;

	if (!dir)
		return false;
	while (!found && (entry = readdir(dir)))
		found = entry->d_name[0] != '.';
	closedir(dir);
	return found;
}

int rdma_links_read(struct mpnic_client *c, struct rdma_links *links)
{
	int err;

	links->count = 0;
	if (!host_has_rdma())
		return 0;
	request(c, RDMA_NLDEV_CMD_GET, NLM_F_DUMP);
	err = netlink_rdma_talk(c, read_device, links);

	/* A port that has gone meanwhile, or cannot be queried, has no interface. */
	for (struct rdma_link *link = links->link; link < links->link + links->count; link++) {
		struct nlmsghdr *req = request(c, RDMA_NLDEV_CMD_PORT_GET, 0);

		mnl_attr_put_u32(req, RDMA_NLDEV_ATTR_DEV_INDEX, link->index);
		mnl_attr_put_u32(req, RDMA_NLDEV_ATTR_PORT_INDEX, link->port);
		netlink_rdma_talk(c, read_port, link);
	}
	return err;
}

const struct rdma_link *rdma_link_of(const struct rdma_links *links, uint32_t ifindex)
{
	for (unsigned int i = 0; ifindex && i < links->count; i++)
		if (links->link[i].ifindex == ifindex)
			return &links->link[i];
	return NULL;
}

const struct rdma_link *rdma_hardware(struct mpnic_client *c, const struct rdma_links *links)
{
	const struct rdma_link *found = NULL;
	struct mpnic_dev *devs = NULL;
	size_t count = 0;

	mpnic_dev_list(c, &devs, &count);
	for (unsigned int i = 0; !found && i < links->count; i++) {
		found = &links->link[i];
		for (size_t d = 0; d < count; d++)
			if (links->link[i].ifindex == devs[d].ifindex &&
			    if_nametoindex(devs[d].ifname) == devs[d].ifindex)
				found = NULL;
	}
	free(devs);
	return found;
}

const char *rdma_state_name(enum rdma_state state)
{
	static const char *const names[] = { "unknown", "down", "init", "armed", "active" };

	return names[state < ARRAY_SIZE(names) ? state : 0];
}

/*
 * OFED's modules all use mlx_compat, and its rdma_rxe uses nothing of ib_core. The
 * dummy's file says what it is, but mpnicd's unit hides the modules' files.
 */
bool rdma_soft_is_dummy(void)
{
	return !access("/sys/module/mlx_compat/holders/ib_core", F_OK) &&
	       access("/sys/module/ib_core/holders/rdma_rxe", F_OK);
}

int rdma_soft_add(struct mpnic_client *c, const char *name, const char *ifname)
{
	struct nlmsghdr *req = request(c, RDMA_NLDEV_CMD_NEWLINK, 0);
	int err;

	mnl_attr_put_strz(req, RDMA_NLDEV_ATTR_DEV_NAME, name);
	mnl_attr_put_strz(req, RDMA_NLDEV_ATTR_LINK_TYPE, "rxe");
	mnl_attr_put_strz(req, RDMA_NLDEV_ATTR_NDEV_NAME, ifname);
	err = netlink_rdma_talk(c, NULL, NULL);
	if (err == -EINVAL && rdma_soft_is_dummy())
		return netlink_fail(c, -EOPNOTSUPP, RDMA_DUMMY_CAUSE "; " RDMA_DUMMY_FIX);
	if (err == -EINVAL || err == -EPROTONOSUPPORT)
		return netlink_fail(c, err,
				    "the kernel's Soft-RoCE module, rdma_rxe, is missing or is a dummy");
	return err == -ENFILE ? netlink_fail(c, err, "another RDMA device has that name") : err;
}

int rdma_soft_del(struct mpnic_client *c, const struct rdma_link *link)
{
	mnl_attr_put_u32(request(c, RDMA_NLDEV_CMD_DELLINK, 0), RDMA_NLDEV_ATTR_DEV_INDEX,
			 link->index);
	return netlink_rdma_talk(c, NULL, NULL);
}

struct census {
	const struct rdma_link *link;
	enum rdma_use use;
	struct rdma_users *users;
	unsigned int n_domains;
	struct domain {
		uint32_t number;
		uint32_t thread;	/* that made something in it, and lives; or 0 */
	} domains[DOMAINS_MAX];
};

static bool counts_as_use(const struct census *census, const struct fields *f)
{
	bool in_kernel = f->attr[RDMA_NLDEV_ATTR_RES_KERN_NAME];
	uint32_t state = number(f, RDMA_NLDEV_ATTR_RES_STATE);

	if (census->use != RDMA_USE_CONNECTED)
		return !in_kernel;
	return number(f, RDMA_NLDEV_ATTR_PORT_INDEX) == census->link->port &&
	       (state == QP_READY_TO_RECEIVE || state == QP_READY_TO_SEND) &&
	       (!in_kernel || number(f, RDMA_NLDEV_ATTR_RES_TYPE) == IB_UVERBS_QPT_RC);
}

static void name_process(struct rdma_user *user)
{
	char path[32];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%u/comm", user->pid);
	file = fopen(path, "re");
	if (!file || !fgets(user->name, sizeof(user->name), file))
		str_copy(user->name, "a hidden process", sizeof(user->name));
	user->name[strcspn(user->name, "\n")] = '\0';
	if (file)
		fclose(file);
}

/* The kernel names the thread that made a resource. */
static uint32_t process_of(uint32_t thread)
{
	uint64_t process = thread;
	char line[64];
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%u/status", thread);
	file = fopen(line, "re");
	if (!file)
		return thread;
	while (fgets(line, sizeof(line), file)) {
		line[strcspn(line, "\n")] = '\0';
		if (!strncmp(line, TGID, strlen(TGID)) &&
		    parse_uint(line + strlen(TGID), UINT32_MAX, &process))
			break;
	}
	fclose(file);
	return process;
}

static void add_user(struct rdma_users *users, uint32_t thread, const char *module,
		     unsigned int domains)
{
	struct rdma_user user = { .pid = thread ? process_of(thread) : 0, .domains = domains };

	str_copy(user.name, module, sizeof(user.name));
	if (!user.name[0])
		name_process(&user);
	for (struct rdma_user *u = users->user; u < users->user + users->count; u++) {
		if (u->pid == user.pid && (user.pid || !strcmp(u->name, user.name))) {
			u->domains += domains;
			return;
		}
	}
	if (strcmp(user.name, "mpnicd") && users->count < RDMA_USERS_MAX)
		users->user[users->count++] = user;
}

/* A queue pair whose thread has ended has no owner, but others in its domain may tell. */
static void add_resource(struct census *census, const struct fields *f)
{
	struct domain new = {
		number(f, RDMA_NLDEV_ATTR_RES_PDN), number(f, RDMA_NLDEV_ATTR_RES_PID)
	};

	for (unsigned int i = 0; f->attr[RDMA_NLDEV_ATTR_RES_PDN] && i < census->n_domains; i++) {
		if (census->domains[i].number == new.number) {
			census->domains[i].thread = census->domains[i].thread ?: new.thread;
			return;
		}
	}
	if (f->attr[RDMA_NLDEV_ATTR_RES_PDN] && census->n_domains < DOMAINS_MAX)
		census->domains[census->n_domains++] = new;
	else
		add_user(census->users, new.thread, text(f, RDMA_NLDEV_ATTR_RES_KERN_NAME), 0);
}

static int read_resources(const struct nlmsghdr *msg, void *arg)
{
	const struct nlattr *table, *entry;
	struct census *census = arg;
	struct fields top = {};

	mnl_attr_parse(msg, 0, keep_field, &top);
	table = top.attr[RDMA_NLDEV_ATTR_RES_QP] ?: top.attr[RDMA_NLDEV_ATTR_RES_PD];
	table = table ?: top.attr[RDMA_NLDEV_ATTR_RES_CTX];
	if (!table)
		return 0;
	mnl_attr_for_each_nested(entry, table) {
		struct fields f = {};

		mnl_attr_parse_nested(entry, keep_field, &f);
		if (counts_as_use(census, &f))
			add_resource(census, &f);
	}
	return 0;
}

static int read_summary(const struct nlmsghdr *msg, void *users)
{
	const struct nlattr *entry, *count;
	struct fields top = {};

	mnl_attr_parse(msg, 0, keep_field, &top);
	if (!top.attr[RDMA_NLDEV_ATTR_RES_SUMMARY])
		return 0;
	mnl_attr_for_each_nested(entry, top.attr[RDMA_NLDEV_ATTR_RES_SUMMARY]) {
		struct fields f = {};

		mnl_attr_parse_nested(entry, keep_field, &f);
		count = f.attr[RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR];
		if (!strcmp(text(&f, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME), "ctx") && count &&
		    mnl_attr_get_u64(count))
			add_user(users, 0, "a program", 0);
	}
	return 0;
}

/* Linux 5.10 only counts who has a device open, so one without a domain stays unnamed. */
static int count_openers(struct mpnic_client *c, const struct rdma_link *link,
			 struct rdma_users *users)
{
	int err = rdma_users(c, link, RDMA_USE_PREPARED, users);

	if (err || users->count)
		return err;
	mnl_attr_put_u32(request(c, RDMA_NLDEV_CMD_RES_GET, 0), RDMA_NLDEV_ATTR_DEV_INDEX,
			 link->index);
	return netlink_rdma_talk(c, read_summary, users);
}

int rdma_users(struct mpnic_client *c, const struct rdma_link *link, enum rdma_use use,
	       struct rdma_users *users)
{
	static const enum rdma_nldev_command commands[] = {
		[RDMA_USE_CONNECTED] = RDMA_NLDEV_CMD_RES_QP_GET,
		[RDMA_USE_PREPARED] = RDMA_NLDEV_CMD_RES_PD_GET,
		[RDMA_USE_OPEN] = RDMA_NLDEV_CMD_RES_CTX_GET,
	};
	struct nlmsghdr *req = request(c, commands[use], NLM_F_DUMP);
	struct census census = { .link = link, .use = use, .users = users };
	int err;

	users->count = 0;
	mnl_attr_put_u32(req, RDMA_NLDEV_ATTR_DEV_INDEX, link->index);
	err = netlink_rdma_talk(c, read_resources, &census);
	if (err == -EINVAL && use == RDMA_USE_OPEN)
		return count_openers(c, link, users);
	for (unsigned int i = 0; i < census.n_domains; i++)
		add_user(users, census.domains[i].thread, "", 1);
	return err;
}

const char *rdma_users_format(const struct rdma_users *users, char *buf, size_t size)
{
	buf[0] = '\0';
	for (unsigned int i = 0; i < users->count && i < USERS_NAMED; i++) {
		str_append(buf, size, "%s%s", i ? ", " : "", users->user[i].name);
		if (users->user[i].pid)
			str_append(buf, size, " (pid %u)", users->user[i].pid);
	}
	if (users->count > USERS_NAMED)
		str_append(buf, size, " and %u more", users->count - USERS_NAMED);
	return buf;
}
