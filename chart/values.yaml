# Required. An image built from the Dockerfile, with its tag.
image: ""
imagePullSecrets: []

# Required. The name of a Secret that holds TENFOLD_DATABASE_URL, TENFOLD_BROKER_URL and
# TENFOLD_API_KEY. Its other keys (TENFOLD_CONNECTIONS__NAME, AWS_*) become variables too.
secret: ""

# Required: an s3:// URL, or the name of a ReadWriteMany claim.
store:
  url: ""
  claim: ""

# Variables for every container, such as TENFOLD_RETENTION_DAYS: 30. No secrets here.
env: {}
# For every pod: a folder of data, say, or a private CA.
volumes: []
volumeMounts: []
# The name of an existing account, such as one with a role for S3.
serviceAccount: ""

# Runs no pods and no migration. Set it before an upgrade to a new release.
stopped: false

api:
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 2Gi}
    limits: {memory: 2Gi}

# What every pool has, unless it says otherwise.
worker:
  image: ""  # The one above, if empty.
  replicas: 1
  # Over 0, the pool scales on its queue, from `replicas` up to this.
  maxReplicas: 0
  slots: 2
  # How long a stopping worker has to finish its folds.
  drainSeconds: 600
  resources:
    requests: {cpu: 2, memory: 4Gi}
    limits: {memory: 4Gi}
  nodeSelector: {}
  tolerations: []

pools:
  default: {}
