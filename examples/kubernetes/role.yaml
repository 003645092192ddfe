# All that Coppice needs in a cluster. Apply it in the namespace that the pods are to run in, and bind it to each user:
#   kubectl create rolebinding coppice --namespace=coppice --role=coppice --user=NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: coppice
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  # kubectl opens a WebSocket, which takes get, or falls back to SPDY, which takes create.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # To learn whether its pods are meant to be cut off from the network.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
