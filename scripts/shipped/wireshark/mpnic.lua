-- SPDX-License-Identifier: GPL-2.0
-- Wireshark dissector for mpnic, after kernel/wire.h. Copy it to
-- ~/.local/lib/wireshark/plugins, or run: tshark -X lua_script:mpnic.lua

local mpnic = Proto("mpnic", "mpnic multi-plane tunnel")

local DEFAULT_PORT = 6089
local HEADER_LEN = 36
local OPTION_CLASS = 0xff6d
local VERSION = 2

local TYPES = {
	[0x80] = "Cell", [0x81] = "Piece", [0x82] = "Ack", [0x83] = "Poll",
	[0x84] = "Ping", [0x85] = "Pong", [0x86] = "Load",
	[0x90] = "Flood", [0x91] = "Solicit", [0x92] = "Knock", [0x93] = "Challenge",
	[0x94] = "Hello", [0x95] = "Welcome", [0x96] = "Reset",
	[0x97] = "Announce", [0x98] = "Receipt", [0x99] = "Relayed",
}
local PURPOSE_AT = HEADER_LEN + 35
local PURPOSES = { [0] = "Small", "Full-size", "Reference", "Requested", "Search", "Race",
	"Train", "End of a train", "Tally" }

local f = {}

local function field(kind, name, label, ...)
	f[name] = ProtoField[kind]("mpnic." .. name, label, ...)
end

field("uint24", "fabric", "Fabric id")
field("uint8", "type", "Type", base.HEX, TYPES)
field("uint8", "version", "Version", base.DEC, nil, 0xf0)
field("bool", "ack_now", "Acknowledge now", 8, nil, 0x01)
field("bool", "stalled", "No ack reaches the sender", 8, nil, 0x02)
field("bool", "late", "Late plane", 8, nil, 0x04)
field("bool", "sprayed", "Sprayed", 8, nil, 0x01)
field("bool", "relay", "To be relayed", 8, nil, 0x02)
field("bool", "repeated", "Repeated question", 8, nil, 0x04)
field("bool", "reflect", "To be reflected", 8, nil, 0x01)
field("bool", "reflected", "Reflected", 8, nil, 0x02)
field("uint8", "plane", "Plane")

field("uint16", "channel", "Channel", base.DEC, nil, 0xff80)
field("uint16", "segs", "Segments in the cell", base.DEC, nil, 0x007f)
field("uint32", "session", "Session", base.HEX)
field("uint32", "number", "Number")
field("uint32", "serial", "Serial")
field("uint16", "tcp_seq", "TCP sequence of the first segment, low half")
field("uint16", "mss", "MSS")
field("uint16", "piece.offset", "Offset in the frame")
field("uint16", "piece.total", "Length of the frame")
field("uint16", "behind", "Distance to the lowest outstanding number")
field("uint8", "lane", "Lane", base.DEC, nil, 0xf0)
field("uint8", "span", "Serials in question, log2", base.DEC, nil, 0x0f)
field("uint8", "hole_wait", "Wait for a hole, log2 of 50 us units", base.DEC, nil, 0xf0)
field("uint8", "ack_wait", "Wait for an ack, log2 of 50 us units", base.DEC, nil, 0x0f)
field("uint16", "load.flow", "Flow", base.DEC, nil, 0xff80)
field("uint32", "load.received", "Packets of load received")
field("uint32", "stamp", "Stamp, in 256 ns")

field("ether", "node", "Node")
field("uint32", "boot", "Boot id", base.HEX)
field("uint64", "tag", "Tag", base.HEX)

field("uint32", "view.version", "Version of the view")
field("uint32", "view.carrier", "Planes with carrier", base.HEX)
field("uint32", "view.drained", "Drained planes", base.HEX)
field("uint32", "view.held", "Held planes", base.HEX)
field("uint32", "view.failed", "Failed planes", base.HEX)

field("uint32", "ack.planes", "Planes echoed", base.HEX)
field("uint32", "ack.credit", "Credit, in bytes")
field("uint32", "echo.top", "One past the highest serial")
field("uint32", "echo.arrival", "Its arrival")
field("uint32", "echo.intake", "Intake of the port, in 256 bytes")
field("uint16", "echo.marked", "CE marks")
field("uint8", "echo.ranges", "Ranges")
field("uint16", "range.back", "Distance below the top")
field("uint16", "range.count", "Count")

field("uint32", "probe.arrival", "Arrival")
field("uint32", "probe.stamp", "Stamp of the ping")
field("uint32", "probe.nonce", "Nonce", base.HEX)
field("uint16", "probe.source_port", "Source port of the ping")
field("uint8", "probe.plane", "Plane of the ping")
field("uint8", "probe.purpose", "Purpose", base.DEC, PURPOSES)
field("uint8", "probe.address_kind", "Kind of address")
field("uint8", "probe.serial", "Serial of the ping")
field("uint8", "probe.far_plane", "Plane that the ping went to")
field("uint8", "probe.detour", "Copy on another plane")

field("uint64", "cookie", "Cookie", base.HEX)
field("uint64", "cookie_echo", "Echoed cookie", base.HEX)
field("uint64", "hello.nonce", "Nonce", base.HEX)
field("uint32", "hello.features", "Features", base.HEX)
field("uint32", "hello.planes", "Planes", base.HEX)
field("uint16", "hello.mtu", "MTU")
field("ether", "hello.mac", "MAC")
field("uint16", "hello.give_up", "Frames are kept, in ms")
field("bytes", "hello.link_local", "Link-local interface id")
field("ipv4", "hello.ipv4", "IPv4 address")
field("ipv6", "hello.ipv6", "IPv6 address")
field("string", "hello.name", "Host name")
field("bytes", "hello.info", "Daemon's data")

field("uint32", "announce.version", "Version of the addresses", base.HEX)
field("uint16", "announce.total", "Keys in all")
field("uint16", "announce.first", "First key")
field("uint32", "announce.key", "Key of an address", base.HEX)
field("ether", "relayed.node", "Origin")
field("uint32", "relayed.boot", "Origin's boot id", base.HEX)
field("uint32", "relayed.number", "Origin's number")

mpnic.fields = f

local short = ProtoExpert.new("mpnic.short", "The packet ends early",
			      expert.group.MALFORMED, expert.severity.WARN)
mpnic.experts = { short }

-- Takes fields in order. Past the end of the capture it adds nothing and gives 0.
local Cursor = {}
Cursor.__index = Cursor

function Cursor:skip(len)
	self.at = self.at + len
end

function Cursor:range(len)
	self:skip(len)
	return len > 0 and self.at <= self.tvb:len() and self.tvb(self.at - len, len) or nil
end

-- Adds one or more fields that share these bytes, and returns them as a number.
function Cursor:take(len, ...)
	local range = self:range(len)

	for _, name in ipairs(range and { ... } or {}) do
		self.tree:add(f[name], range)
	end
	return range and len <= 4 and range:uint() or 0
end

function Cursor:take_le64(name)
	local range = self:range(8)

	if range then
		self.tree:add_le(f[name], range)
	end
end

function Cursor:group(label, len, body)
	local outer = self.tree

	if self.at + len <= self.tvb:len() then
		self.tree = outer:add(self.tvb(self.at, len), label)
	end
	body()
	self.tree = outer
end

local function each_bit(mask, body)
	for i = 0, 31 do
		if math.floor(mask / 2 ^ i) % 2 == 1 then
			body(i)
		end
	end
end

local function view(c)
	for _, name in ipairs({ "version", "carrier", "drained", "held", "failed" }) do
		c:take(4, "view." .. name)
	end
end

local function echo(c)
	c:take(4, "echo.top")
	c:take(4, "echo.arrival")
	c:take(4, "echo.intake")
	c:take(2, "echo.marked")
	local ranges = c:take(1, "echo.ranges")

	c:skip(1)
	for _ = 1, ranges do
		c:group("Range", 4, function()
			c:take(2, "range.back")
			c:take(2, "range.count")
		end)
	end
end

local function ack(c)
	view(c)
	local planes = c:take(4, "ack.planes")

	c:take(4, "ack.credit")
	each_bit(planes, function(plane)
		c:group("Echo of plane " .. plane, 16, function() echo(c) end)
	end)
end

local function probe(c)
	view(c)
	c:take(4, "probe.arrival")
	c:take(4, "probe.stamp")
	c:take(4, "probe.nonce")
	c:take(2, "probe.source_port")
	c:take(1, "probe.plane")
	c:take(1, "probe.purpose")
	c:take(1, "probe.address_kind")
	c:take(1, "probe.serial")
	c:take(1, "probe.far_plane")
	c:take(1, "probe.detour")
end

local function proof(c)
	c:take_le64("cookie")
	c:take_le64("cookie_echo")
end

local function addresses(c, planes)
	each_bit(planes, function(plane)
		c:group("Addresses on plane " .. plane, 28, function()
			c:take(8, "hello.link_local")
			c:take(4, "hello.ipv4")
			c:take(16, "hello.ipv6")
		end)
	end)
end

local function hello(c)
	proof(c)
	c:take_le64("hello.nonce")
	c:take(4, "hello.features")
	local planes = c:take(4, "hello.planes")

	c:take(2, "hello.mtu")
	c:take(6, "hello.mac")
	local name_len, info_len = c:take(1), c:take(1)

	c:take(2, "hello.give_up")
	addresses(c, planes)
	c:take(name_len, "hello.name")
	c:take(info_len, "hello.info")
end

local function announce(c)
	c:take(4, "announce.version")
	c:take(2, "announce.total")
	c:take(2, "announce.first")
	while c.at + 4 <= c.tvb:len() do
		c:take(4, "announce.key")
	end
end

local function relayed(c)
	c:take(6, "relayed.node")
	c:skip(2)
	c:take(4, "relayed.boot")
	c:take(4, "relayed.number")
	addresses(c, c:take(4, "hello.planes"))
end

local BODIES = {
	Ack = ack, Ping = probe, Pong = probe, Solicit = proof, Knock = proof,
	Challenge = proof, Hello = hello, Welcome = hello,
	Announce = announce, Receipt = announce, Relayed = relayed,
}

local function data_header(c, name)
	c:take(2, "channel", "segs")
	c:take(4, "session")
	c:take(4, "number")
	c:take(4, "serial")
	c:take(2, name == "Cell" and "tcp_seq" or "piece.offset")
	c:take(2, name == "Cell" and "mss" or "piece.total")
	c:take(2, "behind")
	c:take(1, "lane", "span")
	c:take(1, "hole_wait", "ack_wait")
end

local function load_header(c)
	c:take(2, "load.flow", "segs")
	c:take(4, "session")
	c:skip(10)
	c:take(2, "mss")
	c:skip(4)
end

local function control_header(c, name)
	local is_poll = name == "Poll"
	local is_tally = name == "Pong" and c.tvb:len() > PURPOSE_AT and
			 PURPOSES[c.tvb(PURPOSE_AT, 1):uint()] == "Tally"

	c:take(2, (is_poll or name == "Ack") and "channel" or nil)
	if is_poll then
		c:skip(-1)
		c:take(1, "span")
	end
	c:take(4, "session")
	c:take(4, "stamp")
	c:take(4, is_poll and "serial" or is_tally and "load.received" or nil)
	c:take_le64("tag")
end

local function tagged_header(c)
	c:take(6, "node")
	c:take(4, "boot")
	c:take(4, "number")
	c:take_le64("tag")
end

local HEADERS = {
	Cell = data_header, Piece = data_header, Ack = control_header, Poll = control_header,
	Ping = control_header, Pong = control_header, Load = load_header,
}
local FLAGS = {
	Cell = { "ack_now", "stalled", "late" }, Piece = { "ack_now", "stalled", "late" },
	Poll = { "stalled", "late" }, Flood = { "sprayed", "relay", "repeated" },
	Load = { "reflect", "reflected" },
}

local function is_mpnic(tvb)
	return tvb:len() >= HEADER_LEN and tvb(0, 1):uint() == 7 and
	       tvb(8, 2):uint() == OPTION_CLASS
end

function mpnic.dissector(tvb, pinfo, root)
	if not is_mpnic(tvb) then
		return 0
	end
	local tree = root:add(mpnic, tvb())
	local c = setmetatable({ tvb = tvb, tree = tree, at = 4 }, Cursor)

	c:take(3, "fabric")
	c:skip(3)
	-- Other versions number their types differently.
	local version = math.floor(tvb(12, 1):uint() / 16)
	local known = version == VERSION and TYPES[c:take(1, "type")]
	local name = known or (version == VERSION and "Unknown type" or "Version " .. version)

	c.at = 12
	c:take(1, "version", (table.unpack or unpack)(FLAGS[name] or {}))
	local summary = name .. " on plane " .. c:take(1, "plane")

	tree:append_text(", " .. summary)
	pinfo.cols.protocol = "MPNIC"
	pinfo.cols.info = summary
	if not known then
		return tvb:len()
	end
	local header = HEADERS[name] or tagged_header

	header(c, name)
	if BODIES[name] then
		BODIES[name](c)
	end
	if (name == "Cell" or name == "Flood" or name == "Relayed") and tvb:len() > c.at then
		tree:set_len(c.at)
		pinfo.cols.info:append(": ")
		pinfo.cols.info:fence()
		Dissector.get("eth_withoutfcs"):call(tvb(c.at):tvb(), pinfo, root)
	end
	if c.at > tvb:reported_len() then
		tree:add_proto_expert_info(short)
	end
	return tvb:len()
end

DissectorTable.get("udp.port"):add(DEFAULT_PORT, mpnic)

-- Other ports are found by the option's class, save 6081, which needs "Decode As".
mpnic:register_heuristic("udp", function(tvb, pinfo, root)
	return mpnic.dissector(tvb, pinfo, root) > 0
end)
