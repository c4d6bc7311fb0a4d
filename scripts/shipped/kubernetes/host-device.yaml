# SPDX-License-Identifier: GPL-2.0
# One pod per host takes mp0 whole, and gives it back when it ends.
# The pod's annotation gives its address. Documentation/kubernetes.md has the rest.
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata:
  name: mpnic-host-device
spec:
  config: |
    {
      "cniVersion": "0.4.0",
      "name": "mpnic-host-device",
      "type": "host-device",
      "device": "mp0",
      "capabilities": { "ips": true },
      "ipam": { "type": "static" }
    }
