# A whole request, as POST /v1/jobs takes it:
#   tenfold run --job examples/job.yaml
dataset:
  uri: example://breast_cancer # Or a path from this file's folder, or s3://bucket/table.parquet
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
