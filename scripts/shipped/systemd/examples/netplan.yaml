# /etc/netplan/60-rails.yaml
network:
  version: 2
  ethernets:
    # A routed plane.
    rail0:
      mtu: 9000
      optional: true
      accept-ra: false
      addresses: [10.0.3.9/31]
      routes:
        - to: 10.0.0.0/16
          via: 10.0.3.8
    # Switched planes need only the IPv6 link-local address.
    rails:
      match:
        name: "rail[1-3]"
      mtu: 9000
      optional: true
      accept-ra: false
      link-local: [ipv6]
