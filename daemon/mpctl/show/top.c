// SPDX-License-Identifier: GPL-2.0
#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#include "lib/netlink/names.h"
#include "lib/util/text.h"
#include "mpctl/cli/lookup.h"
#include "mpctl/cli/output.h"
#include "mpctl/commands.h"
#include "mpctl/diagnose/diagnose.h"
#include "mpctl/show/monitor.h"
#include "mpctl/show/status.h"

#define WORST_MAX	16
#define EVENTS_MAX	64
#define TEXT_MAX	256
/* A heading and two lines each for peers and events; planes get what is left. */
#define LOWER_MIN_ROWS	6
#define CELL_MIN_WIDTH	26
#define WIDE_WIDTH	76
/* Of the columns RTT and LOSS, and of JOBS and FAULTS. */
#define PAIR_WIDTH	15

struct worst {
	uint64_t score;
	char text[TEXT_MAX];
};

struct top {
	struct mpnic_dev dev;
	struct diagnosis diagnosis;
	uint64_t read_ms;
	double tx[MPNIC_MAX_PLANES], rx[MPNIC_MAX_PLANES];	/* bit/s, with the jobs' */
	unsigned int n_worst;
	struct worst worst[WORST_MAX + 1];
	uint64_t n_events;
	char events[EVENTS_MAX][TEXT_MAX];
};

/* Draws escaped text in at most so many columns, never wrapping. */
static __printf(5, 6) void draw(int y, int x, int width, enum colour colour, const char *fmt, ...)
{
	char raw[2 * TEXT_MAX], text[4 * TEXT_MAX];
	size_t len = 0;
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(raw, sizeof(raw), fmt, ap);
	va_end(ap);
	text_escape(text, sizeof(text), raw);
	for (width = MIN(width, COLS - x); text[len];) {
		uint32_t code;
		size_t next = text_decode(text + len, &code);

		/* Outside a UTF-8 locale, curses spells such a character out. */
		width -= wcwidth((wchar_t)code) < 0 ? 4 * (int)next : wcwidth((wchar_t)code);
		if (width < 0)
			break;
		len += next;
	}
	attrset(colour == COLOUR_BOLD ? A_BOLD : COLOR_PAIR(colour));
	if (len)
		mvaddnstr(y, x, text, (int)len);
	attrset(A_NORMAL);
}

/* Failed paths count most, then loss, then the round trip. */
static int rank_peer(const struct mpnic_peer *peer, void *arg)
{
	const struct mpnic_path *worst = NULL;
	uint64_t failed = 0, most = 0;
	struct top *t = arg;
	struct worst new;
	unsigned int at;

	for_each_plane(i, peer->state == MPNIC_PEER_STATE_UP ? peer->path_mask : 0) {
		const struct mpnic_path *p = &peer->paths[i];
		bool bad = p->state == MPNIC_STATE_DOWN || p->state == MPNIC_STATE_ISOLATED ||
			   p->direction;
		uint64_t score = (uint64_t)bad << 52 | (uint64_t)p->loss_ppm << 32 |
				 MIN(p->rtt_ns, UINT32_MAX);

		failed += bad;
		if (!worst || score > most) {
			worst = p;
			most = score;
		}
	}
	if (worst ? !peer->active && !failed : peer->state != MPNIC_PEER_STATE_LOST)
		return 0;
	new.score = worst ? failed << 53 | most : UINT64_MAX;
	if (t->n_worst == WORST_MAX && new.score <= t->worst[WORST_MAX - 1].score)
		return 0;
	snprintf(new.text, sizeof(new.text), "%-17s ", format_peer(peer->name, &peer->node).s);
	if (worst)
		str_append(new.text, sizeof(new.text), "%6ju %5u %7s %6s  %s", (uintmax_t)failed,
			   worst->plane, format_ns(worst->rtt_ns).s, format_ppm(worst->loss_ppm).s,
			   reason_text(worst->reason));
	else
		str_append(new.text, sizeof(new.text), "%6s %22s%s", "all", "",
			   "stopped answering");
	for (at = t->n_worst; at && t->worst[at - 1].score < new.score; at--)
		t->worst[at] = t->worst[at - 1];
	t->worst[at] = new;
	t->n_worst = MIN(t->n_worst + 1, WORST_MAX);
	return 0;
}

static double rate(const struct mpnic_plane *now, const struct mpnic_plane *before, int attr,
		   uint64_t ms)
{
	uint64_t bytes = now->stats[attr] - MIN(now->stats[attr], before->stats[attr]);

	return ms ? 8e3 * (double)bytes / (double)ms : 0;
}

static void sample(struct top *t)
{
	static struct mpnic_dev before;
	uint64_t now = monotonic_ms(), ms = t->read_ms ? now - t->read_ms : 0;

	before = t->dev;
	device_refresh(&t->dev);
	t->read_ms = now;
	diagnose(&t->dev, NULL, &t->diagnosis);
	for_each_plane(i, t->dev.plane_mask) {
		const struct jobs_totals *jobs = &t->diagnosis.jobs.planes[i];
		const struct mpnic_plane *plane = &t->dev.planes[i];

		t->tx[i] = rate(plane, &before.planes[i], MPNIC_A_PLANE_STATS_TX_BYTES, ms) +
			   (double)jobs->tx_rate;
		t->rx[i] = rate(plane, &before.planes[i], MPNIC_A_PLANE_STATS_RX_BYTES, ms) +
			   (double)jobs->rx_rate;
	}
	t->n_worst = 0;
	peers_walk(&t->dev, rank_peer, t);
}

static void add_event(struct top *t, const char *text)
{
	char *line = t->events[t->n_events++ % EVENTS_MAX];
	time_t now = time(NULL);

	strftime(line, TEXT_MAX, "%T ", localtime(&now));
	str_append(line, TEXT_MAX, "%s", text);
}

static void on_event(const struct mpnic_event *event, void *arg)
{
	struct top *t = arg;
	char text[TEXT_MAX];

	if (event->dev_id != t->dev.id)
		return;
	event_describe(event, text, sizeof(text));
	add_event(t, text);
}

/* The bar, or for a plane that is out of use the reason. */
static void draw_bar(const struct top *t, unsigned int i, int y, int x, int width, double scale)
{
	const struct mpnic_plane *plane = &t->dev.planes[i];
	int filled = scale > 0 ? (int)(width * MAX(t->tx[i], t->rx[i]) / scale + 0.5) : 0;
	enum mpnic_state state = health_plane_state(&t->diagnosis.status, i);
	char reason[512];

	if (state != MPNIC_STATE_UP) {
		status_reason(plane, &t->diagnosis.status.planes[i].verdict, reason,
			      sizeof(reason));
		draw(y, x, width, state_colour(state), "%s", reason);
		return;
	}
	for (int n = 0; n < width; n++)
		draw(y, x + n, 1, n < filled ? (plane->failed_peers ? COLOUR_WARN : COLOUR_GOOD) :
		     COLOUR_NONE, "%c", n < filled ? '#' : '.');
}

static bool shows_jobs(const struct top *t, int width)
{
	return t->diagnosis.jobs.plane_mask && width >= WIDE_WIDTH;
}

/* The jobs' columns take their place if there is no room for both. */
static bool shows_paths(const struct top *t, int width)
{
	return width >= WIDE_WIDTH + (shows_jobs(t, width) ? PAIR_WIDTH : 0);
}

static void draw_jobs(const struct top *t, unsigned int i, int y, int x)
{
	const struct jobs_totals *jobs = &t->diagnosis.jobs.planes[i];
	double all = t->tx[i] + t->rx[i], theirs = (double)jobs->tx_rate + (double)jobs->rx_rate;

	draw(y, x, PAIR_WIDTH, jobs->out ? COLOUR_BAD : COLOUR_NONE, " %6.0f%% %6ju",
	     all > 0 ? 100 * theirs / all : 0, (uintmax_t)jobs->faults);
}

static void draw_plane(const struct top *t, unsigned int i, int y, int x, int width, double scale)
{
	const struct mpnic_plane *plane = &t->dev.planes[i];
	enum mpnic_state state = health_plane_state(&t->diagnosis.status, i);
	int used = 22;

	draw(y, x, width, COLOUR_NONE, "%2u %-9.9s", i, plane->port_name);
	draw(y, x + 13, width - 13, state_colour(state), "%s", mpnic_state_name(state));
	if (width >= WIDE_WIDTH) {
		draw(y, x + used, width - used, COLOUR_NONE, "%10s %10s", format_rate(t->tx[i]).s,
		     format_rate(t->rx[i]).s);
		used += 21;
	}
	if (shows_paths(t, width)) {
		draw(y, x + used, width - used, COLOUR_NONE, " %7s %6s", format_ns(plane->rtt_ns).s,
		     format_ppm(plane->loss_ppm).s);
		used += PAIR_WIDTH;
	}
	if (shows_jobs(t, width)) {
		draw_jobs(t, i, y, x + used);
		used += PAIR_WIDTH;
	}
	used += width >= WIDE_WIDTH ? 2 : 0;
	draw_bar(t, i, y, x + used, width - used - 1, scale);
}

/* Goes to more columns when the rows run out. Returns the first free row. */
static int draw_planes(const struct top *t, int top)
{
	int count = __builtin_popcount(t->dev.plane_mask), n = 0;
	int room = MAX(LINES - top - 1 - LOWER_MIN_ROWS, 1);
	int columns = MAX(MIN(howmany(count, room), COLS / CELL_MIN_WIDTH), 1);
	int rows = MAX(MIN(howmany(count, columns), LINES - top - 1), 1), width = COLS / columns;
	double scale = 0;

	for_each_plane(i, t->dev.plane_mask)
		scale = MAX(scale, MAX(t->tx[i], t->rx[i]));
	for (int c = 0; c < columns; c++)
		draw(top, c * width, width, COLOUR_BOLD, " # PORT      STATE    %s%s%s%s",
		     width >= WIDE_WIDTH ? "       OUT         IN" : "",
		     shows_paths(t, width) ? "     RTT   LOSS" : "",
		     shows_jobs(t, width) ? "    JOBS FAULTS" : "",
		     width >= WIDE_WIDTH ? "  LOAD" : "LOAD");
	for_each_plane(i, t->dev.plane_mask) {
		if (n < rows * columns)
			draw_plane(t, i, top + 1 + n % rows, n / rows * width, width, scale);
		n++;
	}
	if (count > rows * columns)
		draw(top, 0, COLS, COLOUR_WARN, "%d planes do not fit%*s", count - rows * columns,
		     COLS, "");
	return top + 1 + rows;
}

static void draw_screen(const struct top *t)
{
	double tx = 0, rx = 0;
	char summary[128];
	int y, gap, peers;

	erase();
	for_each_plane(i, t->dev.plane_mask) {
		tx += t->tx[i];
		rx += t->rx[i];
	}
	status_summary(&t->diagnosis.status, summary, sizeof(summary));
	draw(0, 0, COLS, COLOUR_BOLD, "%s: %s; out %s, in %s", t->dev.ifname,
	     t->dev.running ? summary : "down", format_rate(tx).s, format_rate(rx).s);
	y = draw_planes(t, 1);

	gap = LINES - y >= LOWER_MIN_ROWS + 2;
	y += gap;
	peers = MIN(MAX((int)t->n_worst, 1), (LINES - y - gap) / 2 - 1);
	draw(y++, 0, COLS, COLOUR_BOLD, "WORST PEERS       FAILED PLANE     RTT   LOSS  REASON");
	for (int i = 0; i < peers; i++)
		draw(y++, 0, COLS, t->n_worst && t->worst[i].score >> 53 ? COLOUR_BAD : COLOUR_NONE,
		     "%s", t->n_worst ? t->worst[i].text : "no peer is active");
	y += gap;
	draw(y++, 0, COLS, COLOUR_BOLD, "LATEST EVENTS (q quits)");
	for (uint64_t i = 0; i < MIN(t->n_events, EVENTS_MAX) && y < LINES; i++)
		draw(y++, 0, COLS, COLOUR_NONE, "%s",
		     t->events[(t->n_events - 1 - i) % EVENTS_MAX]);
	refresh();
}

static void screen_start(void)
{
	setlocale(LC_CTYPE, "");
	if (!newterm(NULL, stdout, stdin))
		die(EXIT_FAILED,
		    "the terminal type '%s' is unknown; set TERM, for example to xterm",
		    getenv("TERM") ?: "");
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	curs_set(0);
	if (!colour_wanted() || !has_colors())
		return;
	start_color();
	use_default_colors();
	init_pair(COLOUR_GOOD, COLOR_GREEN, -1);
	init_pair(COLOUR_WARN, COLOR_YELLOW, -1);
	init_pair(COLOUR_BAD, COLOR_RED, -1);
}

static int top_failed(const char *message)
{
	if (stdscr)
		endwin();
	return 0;
}

static bool wants_quit(void)
{
	int key;

	while ((key = getch()) != ERR) {
		if (key == 'q' || key == 'Q')
			return true;
	}
	return false;
}

static int run_top(const struct call *call)
{
	uint64_t interval = MIN(MAX(opt_duration(call, "interval", 1000), 100), 3600000);
	struct mpnic_dev *dev = device_named(call->argv[0]);
	struct pollfd fds[2] = { { STDIN_FILENO, POLLIN, 0 }, { -1, POLLIN, 0 } };
	struct mpnic_events *events;
	static struct top t;

	for (; json_output && !fflush(stdout); sleep_ms(interval)) {
		device_refresh(dev);
		status_show((struct devices){ dev, 1 });
		fflush(stdout);
	}
	if (!isatty(STDOUT_FILENO) || !isatty(STDIN_FILENO))
		die(EXIT_USAGE, "'top' needs a terminal; use 'mpctl status', or 'mpctl top -j'");
	or_die(mpnic_events_open(client(), &events), "cannot listen for events");
	fds[1].fd = mpnic_events_fd(events);
	t.dev = *dev;
	screen_start();
	while (!wants_quit() && !(fds[0].revents & (POLLHUP | POLLERR))) {
		if (mpnic_events_read(events, on_event, &t) == -ENOBUFS)
			add_event(&t, "some events were lost");
		if (monotonic_ms() >= t.read_ms + interval)
			sample(&t);
		draw_screen(&t);
		poll(fds, ARRAY_SIZE(fds),
		     (int)(interval - MIN(interval, monotonic_ms() - t.read_ms)));
	}
	endwin();
	mpnic_events_close(events);
	return EXIT_OK;
}

const struct command cmd_top = {
	.name = "top",
	.args = "[DEV]",
	.summary = "Watch the planes' load, the worst peers and the latest events",
	.details = "Bars are relative to the busiest plane. OUT and IN include what jobs with the\n"
		   "NCCL plugin report, and JOBS is their part. q quits. With -j it prints the\n"
		   "status once an interval, a line each.",
	.max_args = 1,
	.opts = {
		{ "interval", "TIME", "between readings (default: 1s)" },
	},
	.run = run_top,
	.failed = top_failed,
};
