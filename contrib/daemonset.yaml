# iortop's flight recorder on every Linux node. Push the image to your registry, and name it below.
# The namespace must allow privileged pods.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: iortop
  labels:
    app.kubernetes.io/name: iortop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: iortop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: iortop
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9733"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: iortop
          image: localhost/iortop:0.1.0
          args:
            - daemon
            - --waits-only
            - --dir=/var/lib/iortop
            - --trigger=latency>1s op!=lock
            - --listen=0.0.0.0:9733
          ports:
            - name: metrics
              containerPort: 9733
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          # There is no limit on CPU time: under a quota, iortop would fall behind in a storm.
          resources:
            requests:
              cpu: 20m
              memory: 256Mi
            limits:
              memory: 512Mi
          volumeMounts:
            - name: history
              mountPath: /var/lib/iortop
      volumes:
        - name: history
          hostPath:
            path: /var/lib/iortop
            type: DirectoryOrCreate
