# SPDX-License-Identifier: GPL-2.0
# Pods share mp0 and its MAC address. Only mode l2 answers other hosts' ARP.
# The pod's annotation gives its address. Documentation/kubernetes.md has the rest.
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata:
  name: mpnic-ipvlan
spec:
  config: |
    {
      "cniVersion": "0.4.0",
      "name": "mpnic-ipvlan",
      "type": "ipvlan",
      "master": "mp0",
      "mode": "l2",
      "capabilities": { "ips": true },
      "ipam": { "type": "static" }
    }
