apiVersion: apps/v1
kind: Deployment
metadata:
  name: bitspike
spec:
  replicas: 2
  # A new release may migrate the store, which the old one must then no longer write to.
  strategy:
    type: Recreate
  progressDeadlineSeconds: 3900
  selector:
    matchLabels:
      app.kubernetes.io/name: bitspike
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bitspike
    spec:
      # Otherwise the Service below sets BITSPIKE_PORT to an address.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # The server takes up to 25 seconds to finish its requests.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: bitspike
          # Built from the Dockerfile. Put your registry's name for it here.
          image: bitspike:0.1.0
          args: [serve, --cache-mb, "1024"]
          env:
            - name: BITSPIKE_API_KEY
              valueFrom:
                secretKeyRef: {name: bitspike, key: api-key}
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: bitspike, key: redis-password}
            - name: BITSPIKE_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@bitspike-redis:6379
          ports:
            - {name: http, containerPort: 8000}
          # An hour, so that no migration is cut short.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 720
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Requests keep arriving until every node has heard that the pod is leaving.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: 500m, memory: 1536Mi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: bitspike
spec:
  selector:
    app.kubernetes.io/name: bitspike
  ports:
    - {name: http, port: 8000, targetPort: http}
