# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-3-Clause)
name: mpnic
protocol: genetlink-legacy
uapi-header: mpnic.h
doc: |
  One Ethernet device over several network planes.

  Devices are made and deleted through rtnetlink (kind "mpnic", attribute set
  "link"). A device is read from the namespace of its ports or its own, and
  changed only from that of its ports. Addresses are 4 or 16 bytes, in network
  order. Values are only ever appended to enums and attribute sets.

definitions:
  -
    type: const
    name: max-planes
    value: 32
  -
    type: const
    name: default-udp-port
    value: 6089
  -
    type: const
    name: max-fabric-id
    value: 16777215
  -
    type: const
    name: key-len
    value: 16
  -
    type: const
    name: node-len
    value: 6
  -
    type: const
    name: name-len
    value: 63
  -
    type: const
    name: info-len
    value: 160
  -
    type: const
    name: note-len
    value: 255
  -
    type: const
    name: max-weight
    value: 1000
  -
    type: const
    name: overhead
    value: 102
  -
    type: const
    name: fingerprint-len
    value: 8
  -
    type: const
    name: default-give-up-ms
    value: 2000
  -
    type: const
    name: min-give-up-ms
    value: 500
  -
    type: const
    name: max-give-up-ms
    value: 60000
  -
    type: enum
    name: state
    entries:
      -
        name: up
        doc: Carries data.
      -
        name: down
        doc: |
          Cannot be used: no carrier, no address, or no such plane.
      -
        name: isolated
        doc: Held out of use.
      -
        name: drained
        doc: Emptied by an operator.
      -
        name: probing
        doc: A path that waits for its first answer.
  -
    type: enum
    name: reason
    entries:
      -
        name: none
        doc: Nothing is wrong.
      -
        name: carrier
        doc: This host's port has no carrier.
      -
        name: peer-carrier
        doc: The peer says that its port has no carrier.
      -
        name: no-address
        doc: The port has no usable address, or none of the peer's kind.
      -
        name: no-route
        doc: No route leads to the peer through the port.
      -
        name: no-plane
        doc: One of the two hosts lacks the plane.
      -
        name: no-answer
        doc: Probes are lost while other paths answer.
      -
        name: loss
        doc: The path loses far more than the others.
      -
        name: mtu
        doc: Small packets pass and full-size ones do not.
      -
        name: drain
        doc: Drained on this host.
      -
        name: peer-drain
        doc: Drained on the peer.
      -
        name: held
        doc: Held out by this host's daemon.
      -
        name: peer-held
        doc: Held out by the peer's daemon.
      -
        name: elsewhere
        doc: |
          No fault: the port is cabled straight to another host, and no route
          leads through it to the peer.
  -
    type: enum
    name: direction
    entries:
      -
        name: none
        doc: Neither end has isolated the path.
      -
        name: tx
        doc: From this host to the peer.
      -
        name: rx
        doc: From the peer to this host, by the peer's word.
      -
        name: both
        doc: Both ways.
  -
    type: enum
    name: peer-state
    entries:
      -
        name: heard
        doc: Known from a broadcast; no session was needed yet.
      -
        name: connecting
        doc: A handshake is under way.
      -
        name: up
        doc: The session works.
      -
        name: lost
        doc: The peer stopped answering.
  -
    type: const
    name: max-train
    value: 16
  -
    type: const
    name: privileged-ticket
    value: 0x80000000
  -
    type: const
    name: load-packets
    value: 256
  -
    type: const
    name: load-batch
    value: 64
  -
    type: const
    name: load-flows
    value: 16
  -
    type: const
    name: load-gain
    value: 3
    doc: As much as QUIC lets a peer amplify (RFC 9000, section 8).
  -
    type: enum
    name: oddity
    doc: Why a host that was heard cannot be a peer.
    entries:
      -
        name: version
        doc: It has another wire version.
      -
        name: fabric
        doc: It has another fabric id.
      -
        name: key
        doc: Its key is not accepted here.
      -
        name: identity
        doc: It has this device's own node id.
  -
    type: const
    name: max-networks
    value: 16
  -
    type: const
    name: max-routers
    value: 128
  -
    type: enum
    name: way
    doc: How packets reach an address that is on another interface of its host.
    entries:
      -
        name: accelerated
        doc: Over the planes. All others are reasons for the old way.
      -
        name: outside
        doc: No accelerated network has the address.
      -
        name: router
        doc: It was left out as a router.
      -
        name: device-down
        doc: The device is down, or in a container.
      -
        name: no-source
        doc: The source is outside that network, or not on the interface.
      -
        name: unclaimed
        doc: No peer claims it.
      -
        name: peer-network
        doc: The peer's network lacks the source.
      -
        name: unreachable
        doc: The peer that claims it does not answer.
      -
        name: contested
        doc: Two peers claim it.

attribute-sets:
  -
    name: link
    name-prefix: ifla-mpnic-
    doc: IFLA_INFO_DATA of RTM_NEWLINK.
    attributes:
      -
        name: port
        type: u32
        multi-attr: true
        doc: |
          Ifindex of each port, in plane order; 0 leaves a number free. A
          refusal points at the attribute of the port at fault.
      -
        name: fabric-id
        type: u32
        checks:
          max: 16777215
        doc: The Geneve VNI; 0 unless given.
      -
        name: udp-port
        type: u16
        checks:
          min: 1
        doc: In host order.
      -
        name: key
        type: binary
        checks:
          exact-len: 16
        doc: As in the set "dev".
      -
        name: host-bits
        type: u8
        checks:
          max: 128
        doc: As in the set "dev".
      -
        name: accept-key
        type: binary
        checks:
          exact-len: 16
        doc: As in the set "dev".
      -
        name: open
        type: flag
        doc: As in the set "dev".
      -
        name: give-up-ms
        type: u32
        checks:
          min: 500
          max: 60000
        doc: As in the set "dev".
  -
    name: dev
    attributes:
      -
        name: pad
        type: pad
      -
        name: id
        type: u32
        doc: Names the device in requests; it outlasts a move or a rename.
      -
        name: ifname
        type: string
      -
        name: ifindex
        type: u32
        doc: In the device's own namespace. A pod gets that of its interface on top of the device.
      -
        name: moved
        type: flag
        doc: The device and its ports are in different namespaces, or the caller is a pod.
      -
        name: running
        type: flag
      -
        name: mtu
        type: u32
      -
        name: mac
        type: binary
      -
        name: node
        type: binary
        doc: This device's identity on the fabric.
      -
        name: fabric-id
        type: u32
      -
        name: udp-port
        type: u16
      -
        name: key
        type: binary
        checks:
          exact-len: 16
        doc: |
          The key in use; only set, never dumped. It replaces both keys and
          closes the device. All zeroes means no key. A device with neither a
          key nor "open" admits no peer. A removed key is still accepted for
          500 ms.
      -
        name: has-key
        type: flag
      -
        name: host-bits
        type: u8
        checks:
          max: 128
        doc: |
          Bits of a neighbour's address that name its host on routed planes; 0
          follows the device's prefix length.
      -
        name: name
        type: string
        checks:
          max-len: 63
        doc: The host name that hellos carry.
      -
        name: info
        type: binary
        checks:
          max-len: 160
        doc: Opaque bytes that hellos carry for the daemon.
      -
        name: version
        type: string
        doc: Of the module.
      -
        name: peers
        type: u32
      -
        name: tx-held
        type: u64
        doc: Bytes that are queued or await an ack. It may fall 100 ms late.
      -
        name: rx-held
        type: u64
        doc: Bytes that wait for their turn. It may fall 100 ms late.
      -
        name: plane
        type: nest
        multi-attr: true
        nested-attributes: plane
      -
        name: stats
        type: nest
        nested-attributes: dev-stats
      -
        name: accept-key
        type: binary
        checks:
          exact-len: 16
        doc: |
          A second key, which is accepted too; only set, never dumped. Needs
          "key".
      -
        name: open
        type: flag
        doc: |
          Peers without a key are admitted. Setting it removes the keys, and it
          is refused together with "key".
      -
        name: fingerprint
        type: binary
        multi-attr: true
        doc: |
          Of each key, the one in use first: SipHash-2-4 under the key of the 21
          bytes "mpnic key fingerprint", as 8 bytes, little-endian.
      -
        name: give-up-ms
        type: u32
        checks:
          min: 500
          max: 60000
        doc: |
          The hold: how long frames are kept while no plane works.
      -
        name: wire-version
        type: u8
        doc: The only version that this module speaks.
      -
        name: accelerate
        type: flag
        doc: The request's networks and routers, be they none, replace the device's.
      -
        name: network
        type: binary
        multi-attr: true
        checks:
          min-len: 5
          max-len: 17
        doc: An accelerated network, as its address and a byte of prefix length.
      -
        name: router
        type: binary
        multi-attr: true
        checks:
          min-len: 4
          max-len: 16
        doc: An address in one of them that keeps the old way; only set, never dumped.
  -
    name: plane
    attributes:
      -
        name: pad
        type: pad
      -
        name: dev-id
        type: u32
      -
        name: index
        type: u8
        checks:
          max: 31
        doc: |
          The plane's number; plane-add takes the lowest free one unless it is
          given.
      -
        name: port
        type: u32
        doc: Ifindex, in the ports' namespace.
      -
        name: port-name
        type: string
      -
        name: state
        type: u8
        enum: state
      -
        name: reason
        type: u8
        enum: reason
      -
        name: speed
        type: u32
        doc: Mbit/s; absent if unknown.
      -
        name: mtu
        type: u32
        doc: Of the port.
      -
        name: address
        type: binary
        multi-attr: true
      -
        name: drain
        type: u8
        checks:
          max: 1
        doc: 1 drains, 0 undrains.
      -
        name: drain-note
        type: string
        checks:
          max-len: 255
        doc: Why it was drained.
      -
        name: drain-user
        type: string
        checks:
          max-len: 63
        doc: Who drained it.
      -
        name: drain-time
        type: u64
        doc: Seconds since the epoch; now, unless given.
      -
        name: force
        type: flag
        doc: Drain or remove the last usable plane.
      -
        name: weight
        type: u16
        checks:
          max: 1000
        doc: |
          Caps the plane's share, relative to the heaviest plane. At 0 it
          carries data, either way, only when no other can, and peers see it
          as held. Needs a lease.
      -
        name: hold-ms
        type: u32
        doc: |
          Isolate the plane for this long, or until the lease ends; 0 releases
          it. Dumps give the time left. A held plane still serves a peer that
          has no other. Needs a lease.
      -
        name: hold-note
        type: string
        checks:
          max-len: 255
        doc: Why it is held.
      -
        name: lease-ms
        type: u32
        checks:
          min: 1
          max: 600000
        doc: After this the weight and the hold lapse.
      -
        name: active-peers
        type: u32
        doc: |
          Peers with a session, and traffic or a requested probe in the last
          five seconds.
      -
        name: failed-peers
        type: u32
        doc: Active peers whose path here is isolated or down.
      -
        name: rtt-ns
        type: u64
        doc: Mean over the active peers' working paths.
      -
        name: loss-ppm
        type: u32
        doc: Mean over the active peers.
      -
        name: hears-own
        type: u32
        doc: |
          Bitmap of this device's planes whose packets arrived on this port
          since the last discovery; not 0 when they share a network.
      -
        name: foreign-fabric-id
        type: u32
        doc: The latest fabric id seen here that no device has.
      -
        name: stats
        type: nest
        nested-attributes: plane-stats
      -
        name: no-carrier
        type: flag
        doc: The port is down or lacks carrier, even if the reason is a drain.
      -
        name: stranger
        type: nest
        multi-attr: true
        nested-attributes: stranger
        doc: For each oddity that the port has heard, its latest sender.
      -
        name: neighbour
        type: binary
        checks:
          exact-len: 6
        doc: |
          The node that the port is cabled to. Present only on a host without
          switches: each port hears one host, and not all hear the same.
  -
    name: stranger
    attributes:
      -
        name: oddity
        type: u8
        enum: oddity
      -
        name: value
        type: u32
        doc: Its wire version or its fabric id.
      -
        name: address
        type: binary
      -
        name: node
        type: binary
        doc: Absent if its packets do not name their sender.
      -
        name: heard-ms
        type: u32
  -
    name: plane-change
    subset-of: plane
    attributes:
      -
        name: dev-id
      -
        name: index
      -
        name: port
      -
        name: drain
      -
        name: drain-note
      -
        name: drain-user
      -
        name: drain-time
      -
        name: force
      -
        name: weight
      -
        name: hold-ms
      -
        name: hold-note
      -
        name: lease-ms
  -
    name: peer
    attributes:
      -
        name: pad
        type: pad
      -
        name: dev-id
        type: u32
      -
        name: node
        type: binary
        checks:
          exact-len: 6
      -
        name: mac
        type: binary
      -
        name: name
        type: string
        doc: As the peer gave it; not to be trusted as text.
      -
        name: info
        type: binary
      -
        name: state
        type: u8
        enum: peer-state
      -
        name: listed
        type: flag
      -
        name: active
        type: flag
      -
        name: features
        type: u32
      -
        name: mtu
        type: u32
      -
        name: heard-ms
        type: u32
        doc: Since the session last brought anything.
      -
        name: queued
        type: u32
        doc: Bytes that wait for a window.
      -
        name: rx-held
        type: u32
      -
        name: path
        type: nest
        multi-attr: true
        nested-attributes: path
      -
        name: channels
        type: u32
        doc: Sending channels in use.
  -
    name: path
    attributes:
      -
        name: pad
        type: pad
      -
        name: plane
        type: u8
      -
        name: state
        type: u8
        enum: state
      -
        name: reason
        type: u8
        enum: reason
      -
        name: direction
        type: u8
        enum: direction
      -
        name: suspect
        type: flag
        doc: Up, but an ack is overdue; it gets no new data for now.
      -
        name: address
        type: binary
      -
        name: changed-ms
        type: u32
        doc: Since the state last changed.
      -
        name: answered-ms
        type: u32
        doc: Since the peer last confirmed an arrival; absent if it never did.
      -
        name: rx-idle-ms
        type: u32
        doc: Since data last arrived; absent if none did.
      -
        name: rtt-ns
        type: u64
      -
        name: window
        type: u32
        doc: Bytes.
      -
        name: in-flight
        type: u32
        doc: Bytes.
      -
        name: loss-ppm
        type: u32
        doc: Recent loss towards the peer.
      -
        name: tx-segments
        type: u64
      -
        name: rx-segments
        type: u64
      -
        name: lost
        type: u64
        doc: Segments sent here and then judged lost.
      -
        name: repairs
        type: u64
        doc: Segments sent again here.
      -
        name: changes
        type: u32
        doc: Changes of state.
      -
        name: pings
        type: u32
        doc: Requested probes sent.
      -
        name: pings-reached
        type: u32
        doc: Those that the peer answered, on any plane.
      -
        name: pings-returned
        type: u32
        doc: Those whose answer came back on this plane. Of both, the last 64 are awaited.
      -
        name: ping-rtt-ns
        type: u64
        doc: Of the latest that returned.
      -
        name: hears
        type: u32
        doc: |
          Bitmap of the peer's planes whose probes and broadcasts arrived on
          this plane's port since the last discovery. Right cabling sets this
          plane's bit alone.
      -
        name: far-plane
        type: u8
        doc: The peer's number for the port whose address is used.
      -
        name: crossed
        type: flag
        doc: The path works, but a wrong cable leads it to another of the peer's planes.
      -
        name: forwarded
        type: flag
        doc: The port is cabled straight to a third host.
  -
    name: listed
    attributes:
      -
        name: dev-id
        type: u32
      -
        name: address
        type: binary
        checks:
          min-len: 4
          max-len: 16
        doc: Of any one port of the peer.
      -
        name: node
        type: binary
        doc: The peer that answered there, if any.
  -
    name: detour
    attributes:
      -
        name: dev-id
        type: u32
      -
        name: address
        type: binary
        checks:
          min-len: 4
          max-len: 16
      -
        name: source
        type: binary
        checks:
          min-len: 4
          max-len: 16
        doc: As the host's routes choose it.
      -
        name: ifindex
        type: u32
        doc: Of the interface that those routes choose.
      -
        name: way
        type: u8
        enum: way
      -
        name: node
        type: binary
        doc: The peer that claims the address, if any.
  -
    name: probe
    attributes:
      -
        name: dev-id
        type: u32
      -
        name: node
        type: binary
        checks:
          exact-len: 6
        doc: |
          Probe each path to this peer, connecting first if need be. Results
          show in peer-get; a dead path is isolated within half a second.
      -
        name: size
        type: u32
        checks:
          max: 65535
        doc: |
          With "node": send only a ping, in an IP packet of this size, and
          leave the paths' health alone.
      -
        name: sample
        type: u32
        checks:
          min: 1
          max: 256
        doc: |
          Without "node": probe this many peers, the next in rotation.
      -
        name: discover
        type: u8
        checks:
          max: 15
        doc: |
          Ask one in 2^N hosts on every plane, and the listed peers, to
          introduce themselves. Clears "hears" and "hears-own". With "node",
          only trade hellos with that peer, which renews its name and info.
      -
        name: ticket
        type: u32
        doc: |
          With "node": reply with "planes" and "padded", and repeat this number
          in an echo-ntf for each answer. So programs that probe at the same
          time each count their own pings. Any user can read the echoes, so a
          ticket from privileged-ticket up needs CAP_NET_ADMIN: no other user's
          pings can pass for those.
      -
        name: train
        type: u8
        checks:
          min: 1
          max: 16
        doc: |
          With "size": send this many back to back on each plane, and have each
          answered at the same size. Only the last is counted as a ping; its
          round trip shows the rate of the slowest link, either way.
      -
        name: planes
        type: u32
        doc: Bitmap of the planes on which a ping left.
      -
        name: padded
        type: u32
        doc: Those on which it had its size; an address must first have answered.
  -
    name: echo
    attributes:
      -
        name: ticket
        type: u32
        doc: Always the first attribute, so that a socket filter can match it.
      -
        name: dev-id
        type: u32
      -
        name: node
        type: binary
      -
        name: plane
        type: u8
        doc: That the ping took.
      -
        name: rtt-ns
        type: u32
        doc: Absent if the answer came back on another plane.
      -
        name: reached
        type: u32
        doc: |
          Only after a load, like the next three: a running count of our packets
          of load that the peer has received on the plane. All four wrap.
      -
        name: reached-stamp
        type: u32
        doc: When it counted so many, by its clock, in units of 256 ns.
      -
        name: returned
        type: u32
        doc: A running count of the reflected packets that we have received.
      -
        name: returned-stamp
        type: u32
        doc: When we counted so many, by our clock, in the same units.
  -
    name: load
    attributes:
      -
        name: dev-id
        type: u32
      -
        name: node
        type: binary
        checks:
          exact-len: 6
      -
        name: plane
        type: u8
        checks:
          max: 31
      -
        name: ticket
        type: u32
        doc: Repeated in the echo-ntf.
      -
        name: packets
        type: u16
        checks:
          max: 256
        doc: |
          Each holds a frame as large as both devices allow. None is sent until
          the peer's address on the plane has answered a probe. The default is 0.
      -
        name: batch
        type: u8
        checks:
          min: 1
          max: 64
        doc: So many may leave as one GSO packet. The default is 1.
      -
        name: flow
        type: u8
        checks:
          max: 15
        doc: Picks the source port and the transmit queue, at both ends.
      -
        name: reflect
        type: flag
        doc: Have the peer answer each packet with load-gain of its own.
  -
    name: event
    attributes:
      -
        name: dev-id
        type: u32
      -
        name: ifname
        type: string
      -
        name: plane
        type: u8
      -
        name: port-name
        type: string
      -
        name: node
        type: binary
      -
        name: name
        type: string
        doc: The peer's host name.
      -
        name: state
        type: u8
        enum: state
      -
        name: reason
        type: u8
        enum: reason
      -
        name: direction
        type: u8
        enum: direction
      -
        name: peer-state
        type: u8
        enum: peer-state
  -
    name: dev-stats
    attributes:
      -
        name: pad
        type: pad
      -
        name: tx-packets
        type: u64
      -
        name: tx-bytes
        type: u64
      -
        name: rx-packets
        type: u64
      -
        name: rx-bytes
        type: u64
      -
        name: tx-flooded
        type: u64
        doc: Frames sent to all.
      -
        name: rx-flooded
        type: u64
        doc: Such frames delivered.
      -
        name: rx-flood-copies
        type: u64
        doc: Their further copies, discarded.
      -
        name: rx-reordered
        type: u64
        doc: Segments that arrived early and were held.
      -
        name: rx-skipped
        type: u64
        doc: Numbers passed over because they never came.
      -
        name: tx-marked
        type: u64
        doc: Frames marked CE for their wait in the queue.
      -
        name: tx-drop-queue-full
        type: u64
      -
        name: tx-drop-expired
        type: u64
        doc: Frames that waited too long in the queue.
      -
        name: tx-drop-given-up
        type: u64
        doc: Segments that were never acknowledged.
      -
        name: tx-drop-no-memory
        type: u64
      -
        name: tx-drop-malformed
        type: u64
      -
        name: tx-drop-too-big
        type: u64
        doc: Larger than this device's MTU or the peer's.
      -
        name: rx-drop-short
        type: u64
      -
        name: rx-drop-malformed
        type: u64
      -
        name: rx-drop-version
        type: u64
      -
        name: rx-drop-port
        type: u64
        doc: Arrived on an interface that is no port.
      -
        name: rx-drop-fabric
        type: u64
        doc: Another fabric id.
      -
        name: rx-drop-key
        type: u64
      -
        name: rx-drop-session
        type: u64
        doc: An unknown session, or a hello that proves nothing.
      -
        name: rx-drop-source
        type: u64
        doc: Not from the peer's address.
      -
        name: rx-drop-window
        type: u64
      -
        name: rx-drop-full
        type: u64
        doc: No room to hold it; the sender will repeat it.
      -
        name: rx-drop-no-memory
        type: u64
      -
        name: peers-refused
        type: u64
      -
        name: macs-refused
        type: u64
      -
        name: resets-sent
        type: u64
      -
        name: tx-cut
        type: u64
        doc: Frames sent in pieces because no path passes their size.
      -
        name: tx-flood-sprayed
        type: u64
        doc: Frames of heavy broadcast, sent on one plane each.
      -
        name: sessions
        type: u64
        doc: Sessions made with peers. It is 0 on a host that was always alone.
      -
        name: relay-lookups
        type: u64
        doc: Other hosts' questions for an address that some host had announced.
      -
        name: relay-searches
        type: u64
        doc: Other hosts' questions that were passed on to all peers.
      -
        name: relay-floods
        type: u64
        doc: Other broadcast and multicast frames that were passed on to all peers.
      -
        name: relay-limited
        type: u64
        doc: Frames that were not passed on, because of their rate or size.
      -
        name: relay-full
        type: u64
        doc: Announcements of addresses for which there was no room.
  -
    name: plane-stats
    attributes:
      -
        name: pad
        type: pad
      -
        name: tx-segments
        type: u64
        doc: Data, repairs included.
      -
        name: tx-bytes
        type: u64
        doc: Of those frames.
      -
        name: rx-segments
        type: u64
      -
        name: rx-bytes
        type: u64
      -
        name: tx-repairs
        type: u64
        doc: Segments sent again on this plane.
      -
        name: tx-lost
        type: u64
        doc: Segments sent on this plane and judged lost.
      -
        name: rx-duplicates
        type: u64
      -
        name: rx-merged
        type: u64
        doc: Segments that arrived in one piece with others.
      -
        name: rx-congested
        type: u64
        doc: Segments marked CE on the way.
      -
        name: tx-acks
        type: u64
      -
        name: tx-ack-bytes
        type: u64
        doc: With their outer headers.
      -
        name: tx-control
        type: u64
        doc: Hellos, probes and broadcasts.
      -
        name: rx-control
        type: u64
        doc: Those, and acks.
      -
        name: tx-no-route
        type: u64
      -
        name: rx-wrong-plane
        type: u64
        doc: Sent on a plane of another number.
      -
        name: rx-wrong-fabric
        type: u64
      -
        name: rx-wrong-key
        type: u64
      -
        name: isolations
        type: u64
      -
        name: tx-reroutes
        type: u64
        doc: Times that a channel took another source port.
      -
        name: tx-polls
        type: u64
        doc: Requests for an overdue ack.
      -
        name: tx-load-bytes
        type: u64
        doc: Filler for a test of throughput, whichever host makes that.
      -
        name: rx-load-bytes
        type: u64

operations:
  list:
    -
      name: dev-get
      doc: Get one device or all, with their planes.
      attribute-set: dev
      do:
        request:
          attributes:
            - id
        reply:
          attributes:
            - id
            - ifname
            - ifindex
            - moved
            - running
            - mtu
            - mac
            - node
            - fabric-id
            - udp-port
            - has-key
            - host-bits
            - name
            - info
            - version
            - peers
            - tx-held
            - rx-held
            - plane
            - stats
            - open
            - fingerprint
            - give-up-ms
            - wire-version
            - network
      dump:
        reply:
          attributes:
            - id
            - ifname
            - ifindex
            - moved
            - running
            - mtu
            - mac
            - node
            - fabric-id
            - udp-port
            - has-key
            - host-bits
            - name
            - info
            - version
            - peers
            - tx-held
            - rx-held
            - plane
            - stats
            - open
            - fingerprint
            - give-up-ms
            - wire-version
            - network
    -
      name: dev-set
      doc: Change a device.
      attribute-set: dev
      flags: [admin-perm]
      do:
        request:
          attributes:
            - id
            - key
            - host-bits
            - name
            - info
            - accept-key
            - open
            - give-up-ms
            - accelerate
            - network
            - router
    -
      name: plane-add
      doc: Attach a port, drained or weighted from the start if asked.
      attribute-set: plane-change
      flags: [admin-perm]
      do:
        request:
          attributes:
            - dev-id
            - index
            - port
            - drain
            - drain-note
            - drain-user
            - drain-time
            - weight
            - hold-ms
            - hold-note
            - lease-ms
    -
      name: plane-del
      doc: Detach a port.
      attribute-set: plane-change
      flags: [admin-perm]
      do:
        request:
          attributes:
            - dev-id
            - index
            - force
    -
      name: plane-set
      doc: Drain, weigh or hold a plane.
      attribute-set: plane-change
      flags: [admin-perm]
      do:
        request:
          attributes:
            - dev-id
            - index
            - drain
            - drain-note
            - drain-user
            - drain-time
            - force
            - weight
            - hold-ms
            - hold-note
            - lease-ms
    -
      name: peer-get
      doc: |
        Get one peer of a device or all, with their paths. A peer that lasts
        through a dump appears in it once.
      attribute-set: peer
      do:
        request:
          attributes:
            - dev-id
            - node
        reply:
          attributes:
            - dev-id
            - node
            - mac
            - name
            - info
            - state
            - listed
            - active
            - features
            - mtu
            - heard-ms
            - queued
            - rx-held
            - path
            - channels
      dump:
        request:
          attributes:
            - dev-id
        reply:
          attributes:
            - dev-id
            - node
            - mac
            - name
            - info
            - state
            - listed
            - active
            - features
            - mtu
            - heard-ms
            - queued
            - rx-held
            - path
            - channels
    -
      name: listed-add
      doc: List a peer that broadcasts cannot find.
      attribute-set: listed
      flags: [admin-perm]
      do:
        request:
          attributes:
            - dev-id
            - address
    -
      name: listed-del
      doc: Take an address off the list.
      attribute-set: listed
      flags: [admin-perm]
      do:
        request:
          attributes:
            - dev-id
            - address
    -
      name: listed-get
      doc: Dump the list.
      attribute-set: listed
      dump:
        request:
          attributes:
            - dev-id
        reply:
          attributes:
            - dev-id
            - address
            - node
    -
      name: probe
      doc: |
        Send probes and return at once. Needs no privilege; without it, more
        than 256 peers or 2 discoveries a second give EBUSY.
      attribute-set: probe
      do:
        request:
          attributes:
            - dev-id
            - node
            - size
            - sample
            - discover
            - ticket
            - train
        reply:
          attributes:
            - planes
            - padded
    -
      name: plane-ntf
      doc: |
        A plane was added, or its own state changed; state "down" with reason
        "no-plane" tells of its removal.
      attribute-set: event
      mcgrp: events
      event:
        attributes:
          - dev-id
          - ifname
          - plane
          - port-name
          - state
          - reason
    -
      name: path-ntf
      doc: A path changed its state, reason or direction.
      attribute-set: event
      mcgrp: events
      event:
        attributes:
          - dev-id
          - ifname
          - plane
          - port-name
          - node
          - name
          - state
          - reason
          - direction
    -
      name: peer-ntf
      doc: A peer changed its state.
      attribute-set: event
      mcgrp: events
      event:
        attributes:
          - dev-id
          - ifname
          - node
          - name
          - peer-state
    -
      name: echo-ntf
      doc: |
        A ping that was asked for has been answered. An answer comes back on the
        ping's plane and on one other, so a ping may have two of these.
      attribute-set: echo
      mcgrp: echoes
      event:
        attributes:
          - ticket
          - dev-id
          - node
          - plane
          - rtt-ns
          - reached
          - reached-stamp
          - returned
          - returned-stamp
    -
      name: load
      doc: |
        Send a burst of filler to a peer on one plane, be that drained or held,
        and then a ping whose echo-ntf tells how much has arrived. It returns at
        once and leaves nothing running, so the caller sets the pace.
      attribute-set: load
      flags: [admin-perm]
      do:
        request:
          attributes:
            - dev-id
            - node
            - plane
            - ticket
            - packets
            - batch
            - flow
            - reflect
    -
      name: detour-get
      doc: |
        Say which way a packet to an address would take now. As a packet would,
        it starts a search for the address's owner, so ask again in a moment.
      attribute-set: detour
      do:
        request:
          attributes:
            - dev-id
            - address
            - source
            - ifindex
        reply:
          attributes:
            - way
            - node

mcast-groups:
  list:
    -
      name: events
    -
      name: echoes
