-- SPDX-License-Identifier: GPL-2.0
-- Wireshark dissector for mpnic, after kernel/wire.h. Copy it to
-- ~/.local/lib/wireshark/plugins, or run: tshark -X lua_script:mpnic.lua

local mpnic = Proto("mpnic", "mpnic multi-plane tunnel")

local DEFAULT_PORT = 6089
local HEADER_LEN = 36
local OPTION_CLASS = 0xff6d
local VERSION = 1
local FIRST_TAGGED = 0x90

local TYPES = {
	[0x80] = "Cell", [0x81] = "Ack", [0x82] = "Ping", [0x83] = "Pong",
	[0x90] = "Flood", [0x91] = "Solicit", [0x92] = "Knock", [0x93] = "Challenge",
	[0x94] = "Hello", [0x95] = "Welcome", [0x96] = "Reset",
}
local PURPOSES = { [0] = "Small", "Full-size", "Witness", "Requested", "Holder", "Rival" }

local f = {}

local function field(kind, name, label, ...)
	f[name] = ProtoField[kind]("mpnic." .. name, label, ...)
end

field("uint24", "fabric", "Fabric id")
field("uint8", "type", "Type", base.HEX, TYPES)
field("uint8", "version", "Version", base.DEC, nil, 0xf0)
field("bool", "ack_now", "Acknowledge now", 8, nil, 0x01)
field("bool", "repair", "Repair", 8, nil, 0x02)
field("uint8", "plane", "Plane")

field("uint8", "lane", "Lane", base.DEC, nil, 0xf0)
field("uint8", "ack_delay", "Ack delay, log2 of the factor", base.DEC, nil, 0x0f)
field("uint8", "segs", "Segments in the cell")
field("uint32", "session", "Session", base.HEX)
field("uint32", "number", "Number")
field("uint32", "tcp_seq", "TCP sequence of the first segment")
field("uint16", "mss", "MSS")
field("uint16", "behind", "Distance to the lowest outstanding number")
field("uint32", "stamp", "Stamp, in 256 ns")

field("ether", "node", "Node")
field("uint32", "boot", "Boot id", base.HEX)
field("uint64", "tag", "Tag", base.HEX)

field("uint32", "view.carrier", "Planes with carrier", base.HEX)
field("uint32", "view.drained", "Drained planes", base.HEX)
field("uint32", "view.held", "Held planes", base.HEX)
field("uint32", "view.failed", "Failed planes", base.HEX)

field("uint32", "ack.planes", "Planes echoed", base.HEX)
field("uint16", "ack.lanes", "Lanes", base.HEX)
field("uint8", "ack.ranges", "Ranges")
field("uint8", "ack.truncated", "Truncated")
field("uint32", "ack.next", "Next expected number")
field("uint32", "echo.stamp", "Stamp of the latest cell")
field("uint32", "echo.arrival", "Its arrival")
field("uint16", "echo.spread", "Its spread, in 16 ticks")
field("uint16", "echo.congested", "CE marks")
field("uint8", "range.lane", "Lane")
field("uint16", "range.offset", "Offset")
field("uint16", "range.count", "Count")

field("uint32", "probe.arrival", "Arrival")
field("uint32", "probe.stamp", "Stamp of the ping")
field("uint32", "probe.nonce", "Nonce", base.HEX)
field("uint16", "probe.source_port", "Source port of the ping")
field("uint8", "probe.plane", "Plane of the ping")
field("uint8", "probe.purpose", "Purpose", base.DEC, PURPOSES)
field("uint8", "probe.address_kind", "Kind of address")

field("uint64", "cookie", "Cookie", base.HEX)
field("uint64", "cookie_echo", "Echoed cookie", base.HEX)
field("uint32", "hello.session", "Session to use", base.HEX)
field("uint32", "hello.features", "Features", base.HEX)
field("uint32", "hello.planes", "Planes", base.HEX)
field("uint16", "hello.mtu", "MTU")
field("ether", "hello.mac", "MAC")
field("bytes", "hello.link_local", "Link-local interface id")
field("ipv4", "hello.ipv4", "IPv4 address")
field("ipv6", "hello.ipv6", "IPv6 address")
field("string", "hello.name", "Host name")
field("bytes", "hello.info", "Daemon's data")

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
	for _, name in ipairs({ "carrier", "drained", "held", "failed" }) do
		c:take(4, "view." .. name)
	end
end

local function ack(c)
	view(c)
	local planes = c:take(4, "ack.planes")
	local lanes = c:take(2, "ack.lanes")
	local ranges = c:take(1, "ack.ranges")

	c:take(1, "ack.truncated")
	each_bit(planes, function(plane)
		c:group("Echo of plane " .. plane, 12, function()
			c:take(4, "echo.stamp")
			c:take(4, "echo.arrival")
			c:take(2, "echo.spread")
			c:take(2, "echo.congested")
		end)
	end)
	each_bit(lanes, function(lane)
		c:group("Lane " .. lane, 4, function() c:take(4, "ack.next") end)
	end)
	for _ = 1, ranges do
		c:group("Range", 6, function()
			c:take(1, "range.lane")
			c:skip(1)
			c:take(2, "range.offset")
			c:take(2, "range.count")
		end)
	end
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
end

local function proof(c)
	c:take_le64("cookie")
	c:take_le64("cookie_echo")
end

local function hello(c)
	proof(c)
	c:take(4, "hello.session")
	c:take(4, "hello.features")
	local planes = c:take(4, "hello.planes")

	c:take(2, "hello.mtu")
	c:take(6, "hello.mac")
	local name_len, info_len = c:take(1), c:take(1)

	c:skip(2)
	each_bit(planes, function(plane)
		c:group("Addresses on plane " .. plane, 28, function()
			c:take(8, "hello.link_local")
			c:take(4, "hello.ipv4")
			c:take(16, "hello.ipv6")
		end)
	end)
	c:take(name_len, "hello.name")
	c:take(info_len, "hello.info")
end

local BODIES = {
	Ack = ack, Ping = probe, Pong = probe, Solicit = proof, Knock = proof,
	Challenge = proof, Hello = hello, Welcome = hello,
}

local function session_header(c, is_cell)
	if is_cell then
		c:take(1, "lane", "ack_delay")
		c:take(1, "segs")
		c:take(4, "session")
		c:take(4, "number")
		c:take(4, "tcp_seq")
		c:take(2, "mss")
		c:take(2, "behind")
	else
		c:skip(2)
		c:take(4, "session")
		c:skip(12)
	end
	c:take(4, "stamp")
end

local function tagged_header(c)
	c:take(6, "node")
	c:take(4, "boot")
	c:take(4, "number")
	c:take_le64("tag")
end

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
	local code = c:take(1, "type")
	local name = TYPES[code] or "Unknown"

	c:skip(1)
	local version = math.floor(c:take(1, "version", "ack_now", "repair") / 16)
	local summary = name .. " on plane " .. c:take(1, "plane")

	tree:append_text(", " .. summary)
	pinfo.cols.protocol = "MPNIC"
	pinfo.cols.info = summary
	if version ~= VERSION or not TYPES[code] then
		return tvb:len()
	end
	if code < FIRST_TAGGED then
		session_header(c, name == "Cell")
	else
		tagged_header(c)
	end
	if BODIES[name] then
		BODIES[name](c)
	elseif name ~= "Reset" and tvb:len() > HEADER_LEN then
		tree:set_len(HEADER_LEN)
		pinfo.cols.info:append(": ")
		pinfo.cols.info:fence()
		Dissector.get("eth_withoutfcs"):call(tvb(HEADER_LEN):tvb(), pinfo, root)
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
