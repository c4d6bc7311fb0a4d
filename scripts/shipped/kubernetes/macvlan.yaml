# SPDX-License-Identifier: GPL-2.0
# Pods share mp0, and each has its own MAC address.
# The pod's annotation gives its address. Documentation/kubernetes.md has the rest.
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata:
  name: mpnic-macvlan
spec:
  config: |
    {
      "cniVersion": "0.4.0",
      "name": "mpnic-macvlan",
      "type": "macvlan",
      "master": "mp0",
      "mode": "bridge",
      "capabilities": { "ips": true },
      "ipam": { "type": "static" }
    }
