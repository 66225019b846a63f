# Runs the job every night, and prunes after it. Set the image and the two URLs; see docs/deploy.md.
# The job's pod is Spark's driver. It starts the executors' pods, which end with it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: stylo-spark
data:
  CORPUS: s3://example-bucket/corpus
  OUT: s3://example-bucket/stylo
  EXECUTORS: "4"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stylo-spark
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stylo-spark
rules:
  - apiGroups: [""]
    resources: [pods, services, configmaps, persistentvolumeclaims]
    verbs: [create, get, list, watch, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stylo-spark
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: stylo-spark
subjects:
  - kind: ServiceAccount
    name: stylo-spark
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: stylo-spark
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      activeDeadlineSeconds: 72000
      # A second try reuses the first one's counting.
      backoffLimit: 2
      podFailurePolicy:
        rules:
          # Status 2 is wrong settings or input, which another try would not mend.
          - action: FailJob
            onExitCodes:
              operator: In
              values: [2]
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: stylo-spark
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          # An init container runs first, and the other only if it succeeds.
          initContainers:
            - name: run
              image: &image registry.example.com/stylo-spark:0.6.1
              args:
                - spark-submit
                - --master=k8s://https://kubernetes.default.svc
                - --deploy-mode=client
                - --driver-memory=4g
                - --conf=spark.driver.host=$(POD_IP)
                - --conf=spark.kubernetes.driver.pod.name=$(POD_NAME)
                - --conf=spark.kubernetes.namespace=$(NAMESPACE)
                - --conf=spark.kubernetes.container.image=$(IMAGE)
                - --conf=spark.kubernetes.authenticate.executor.serviceAccountName=stylo-spark
                - --conf=spark.kubernetes.executor.podTemplateFile=/opt/stylo-spark/pod.yaml
                - --conf=spark.executor.instances=$(EXECUTORS)
                - --conf=spark.executor.cores=4
                # The work is done in Python, which lives in the overhead.
                - --conf=spark.executor.memory=2g
                - --conf=spark.executor.memoryOverhead=12g
                # Tasks carry the driver's AWS keys, if it has any.
                - --conf=spark.authenticate=true
                - --conf=spark.network.crypto.enabled=true
                - --conf=spark.ui.enabled=false
                - /opt/stylo-spark/jobs/run.py
                - $(CORPUS)
                - --out=$(OUT)
                - --config=/opt/stylo-spark/conf/nightly.toml
              env:
                - name: IMAGE
                  value: *image
                - name: POD_IP
                  valueFrom: {fieldRef: {fieldPath: status.podIP}}
                - name: POD_NAME
                  valueFrom: {fieldRef: {fieldPath: metadata.name}}
                - name: NAMESPACE
                  valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
              envFrom: &settings
                - configMapRef: {name: stylo-spark}
                # AWS_ACCESS_KEY_ID and the like. Leave it out where the service account has a role.
                - secretRef: {name: stylo-spark-aws, optional: true}
              # The JVM's heap, and 8 GiB for the driver's Python.
              resources:
                requests: {cpu: "1", memory: 12Gi}
                limits: {memory: 12Gi}
              securityContext: &confined
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
          containers:
            - name: prune
              image: *image
              args: [stylo-spark, prune, $(OUT), --keep=7]
              envFrom: *settings
              resources:
                requests: {cpu: 250m, memory: 1Gi}
                limits: {memory: 1Gi}
              securityContext: *confined
