// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One engine serves the process, from its first communicator to its last. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "nccl/exit.h"
#include "nccl/log.h"
#include "nccl/plugin.h"
#include "nccl/survey.h"

static struct {
	pthread_mutex_t lock;		/* guards users, and the rest while there are none */
	unsigned int users;
	struct stripe *engine;
	struct hints *hints;
	struct survey survey;
	struct nccl_properties_v12 properties[STRIPE_PORTS_MAX];
} plugin = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* mpnic-rdma-bench reads this line, since NCCL's interface does not tell of planes. */
static void log_device(unsigned int index)
{
	const struct stripe_group *members = &plugin.survey.groups.groups[index].members;
	const struct nccl_properties_v12 *properties = &plugin.properties[index];

	for (unsigned int i = 0; i < plugin.survey.planes.count; i++) {
		const struct stripe_port *port = &plugin.survey.planes.ports[i];

		if (members->ports >> i & 1)
			log_info("device %u has plane %u (%s)%s", index, port->plane, port->device,
				 members->near >> i & 1 ? "" : " standing by");
	}
	log_info("device %u is %s, of %d Mbit/s, for host memory%s%s", index, properties->name,
		 properties->mbps, properties->memory & NCCL_MEMORY_CUDA ? ", nvidia-peermem" : "",
		 properties->memory & NCCL_MEMORY_DMABUF ? ", dma-buf" : "");
}

static int start(void)
{
	struct stripe_port_info info[STRIPE_PORTS_MAX];
	struct survey *survey = &plugin.survey;
	int err;

	log_info("version %s", MPNIC_VERSION);
	err = survey_host(survey) ?: stripe_open(&survey->config, &plugin.engine);
	if (err)
		return err;
	for (unsigned int i = 0; i < survey->planes.count; i++) {
		stripe_port_info(plugin.engine, i, &info[i]);
		/* The speeds of verbs end at 100 Gbit/s a lane. */
		info[i].mbps = MAX(info[i].mbps, sysfs_mbps(SYSFS, &survey->planes.ports[i]));
	}
	for (unsigned int i = 0; i < survey->groups.count; i++) {
		group_describe(&survey->groups, i, &survey->planes, info,
			       sysfs_has_peer_memory(SYSFS), &plugin.properties[i]);
		log_device(i);
	}
	plugin.hints = hints_start(plugin.engine, &survey->config);
	process_watch_exit();
	return 0;
}

static void stop(void)
{
	hints_stop(plugin.hints);
	stripe_close(plugin.engine);
	plugin.engine = NULL;
}

enum nccl_result plugin_init_for_good(nccl_logger *logger)
{
	int err = 0;

	pthread_mutex_lock(&plugin.lock);
	if (!plugin.users) {
		log_start(logger);
		err = start();
		log_started();
	}
	plugin.users += !err;
	pthread_mutex_unlock(&plugin.lock);
	return plugin_result(err);
}

enum nccl_result plugin_init(void **context, uint64_t communicator, struct nccl_config *config,
			     nccl_logger *logger, void *profiler)
{
	struct nccl_config *copy = malloc(sizeof(*copy));
	enum nccl_result result = copy ? plugin_init_for_good(logger) : NCCL_SYSTEM_ERROR;

	if (result) {
		free(copy);
		return result;
	}
	copy->traffic_class = config ? config->traffic_class : -1;
	*context = copy;
	return NCCL_SUCCESS;
}

enum nccl_result plugin_finalize(void *context)
{
	pthread_mutex_lock(&plugin.lock);
	if (plugin.users && !--plugin.users)
		stop();
	pthread_mutex_unlock(&plugin.lock);
	free(context);
	return NCCL_SUCCESS;
}

/* Versions before 11 have no finalize, and our threads must end before their code is unmapped. */
static __attribute__((destructor)) void unload(void)
{
	if (plugin.users && !process_is_exiting())
		stop();
}

enum nccl_result plugin_devices(int *count)
{
	*count = plugin.engine ? (int)plugin.survey.groups.count : 0;
	return NCCL_SUCCESS;
}

static const struct stripe_group *members_of(int device)
{
	if (plugin.engine && (unsigned int)device < plugin.survey.groups.count)
		return &plugin.survey.groups.groups[device].members;
	log_warn("there is no device %d", device);
	return NULL;
}

enum nccl_result plugin_properties(int device, struct nccl_properties_v12 *properties)
{
	if (!members_of(device))
		return NCCL_INVALID_ARGUMENT;
	*properties = plugin.properties[device];
	return NCCL_SUCCESS;
}

enum nccl_result plugin_listen(void *context, int device, void *handle, void **listener)
{
	const struct stripe_group *members = members_of(device);
	struct stripe_listener *made = NULL;
	int err;

	if (!members)
		return NCCL_INVALID_ARGUMENT;
	err = stripe_listen(plugin.engine, members, handle, &made);
	*listener = made;
	return plugin_result(err);
}

enum nccl_result plugin_connect(void *context, int device, void *handle, void **conn,
				void **offload)
{
	const struct stripe_group *members = members_of(device);
	const struct nccl_config *config = context;
	struct stripe_conn *made = NULL;
	int err;

	if (!members)
		return NCCL_INVALID_ARGUMENT;
	err = stripe_connect(plugin.engine, members, config ? config->traffic_class : -1, handle,
			     &made);
	*conn = made;
	return plugin_result(err);
}
