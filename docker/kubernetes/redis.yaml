apiVersion: v1
kind: ConfigMap
metadata:
  name: bitspike-redis
data:
  redis.conf: |
    appendonly yes
    appendfsync always
    auto-aof-rewrite-percentage 400
    rdbcompression no
    save ""
    maxmemory-policy noeviction
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: bitspike-redis
spec:
  serviceName: bitspike-redis
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: bitspike-redis
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bitspike-redis
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: redis
          image: redis:7
          # At maxmemory Redis refuses writes, where the container's limit would kill it.
          args:
            - redis-server
            - /etc/redis/redis.conf
            - --dir
            - /data
            - --maxmemory
            - 2gb
            - --requirepass
            - $(REDISCLI_AUTH)
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: bitspike, key: redis-password}
          ports:
            - {name: redis, containerPort: 6379}
          livenessProbe:
            tcpSocket: {port: redis}
            failureThreshold: 6
          readinessProbe:
            exec:
              command: [sh, -c, redis-cli ping | grep -q PONG]
            periodSeconds: 5
            timeoutSeconds: 5
          # Rewriting the append-only file can double its memory for a while.
          resources:
            requests: {cpu: 250m, memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/redis, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          configMap: {name: bitspike-redis}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: bitspike-redis
spec:
  selector:
    app.kubernetes.io/name: bitspike-redis
  ports:
    - {name: redis, port: 6379, targetPort: redis}
