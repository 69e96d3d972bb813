# The pods wait until this holds `api-key` and `redis-password`: see docs/operations.md.
# It lists no values, so applying it again leaves yours in place.
apiVersion: v1
kind: Secret
metadata:
  name: bitspike
type: Opaque
