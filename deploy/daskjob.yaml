# Needs the Dask Kubernetes operator, a network plugin that enforces NetworkPolicy, the image
# built from deploy/Dockerfile, and a Secret `gfmdask-s3` that holds AWS_ACCESS_KEY_ID and
# AWS_SECRET_ACCESS_KEY. Set the image and the two URLs, then: kubectl apply -f deploy/daskjob.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gfmdask
spec:
  # Whoever reaches a scheduler can run code on it, so only this job's pods and the operator may.
  podSelector:
    matchLabels: &ours
      dask.org/cluster-name: gfmdask
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: *ours
    # The operator asks the scheduler which workers to retire. Set its namespace if it has another.
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: dask-operator}
          podSelector:
            matchLabels: {app.kubernetes.io/name: dask-kubernetes-operator}
---
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: gfmdask
spec:
  job:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: run
          image: &image registry.example.com/gfmdask:0.2.0
          args:
            - gfmdask
            - run
            - s3://my-bucket/audio
            - s3://my-bucket/corpus.zarr
            - --scheduler=$(DASK_SCHEDULER_ADDRESS)
          env:
            # The scheduler's pod may still be pulling its image.
            - {name: DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT, value: 10m}
          envFrom: &credentials
            - secretRef:
                name: gfmdask-s3
          resources:
            requests: {cpu: "1", memory: 4Gi}
  cluster:
    spec:
      worker:
        replicas: 16
        spec:
          automountServiceAccountToken: false
          containers:
            - name: worker
              image: *image
              args: [dask, worker, "--name=$(DASK_WORKER_NAME)", --nthreads=1, --no-dashboard]
              envFrom: *credentials
              resources:
                requests: {cpu: "1", memory: 1536Mi}
                limits: {memory: 1536Mi}
      scheduler:
        spec:
          automountServiceAccountToken: false
          containers:
            - name: scheduler
              image: *image
              # For the dashboard: kubectl port-forward deployment/gfmdask-scheduler 8787
              args: [dask, scheduler, "--dashboard-address=:8787"]
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
                - {name: http-dashboard, containerPort: 8787, protocol: TCP}
              readinessProbe:
                tcpSocket: {port: tcp-comm}
              resources:
                requests: {cpu: "1", memory: 1Gi}
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: gfmdask
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
            - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}
