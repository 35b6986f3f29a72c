# A whole request, as POST /v1/jobs takes it. examples/demo.py runs it:
#   tenfold run tumours.csv --job examples/job.yaml
dataset:
  # To name the data here instead, give a URI, or a path from this file's folder:
  # uri: s3://ml/tumours.parquet
  target: diagnosis
  positive_label: malignant

models:
  - estimator: LogisticRegression
  - estimator: RandomForestClassifier
    params: {n_estimators: 100}
  - estimator: GaussianNB
    params: {var_smoothing: 1e-9}

cv: {method: stratified_kfold, n_splits: 10, repeats: 2}
metrics: [roc_auc, recall, accuracy]
labels: {project: demo}

# The command exits with 3 unless the best model passes every rule.
gate:
  - {metric: roc_auc, min: 0.98}
  - {metric: recall, min: 0.9}
