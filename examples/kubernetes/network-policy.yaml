# Nothing reaches an agent's pod, and it reaches nothing. Coppice talks to it through `kubectl exec`, which this does not touch.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: coppice-deny-all
spec:
  podSelector:
    matchLabels:
      coppice/role: agent
  policyTypes: [Ingress, Egress]
