"""What Tenfold knows about estimators beyond their parameters: each trait, and who has it.

Test for one with `is_a(part, *traits.FORESTS)`. A plugin has none, whatever its name.
"""


def _both_tasks(*stems: str) -> tuple[str, ...]:
    return tuple(stem + task for stem in stems for task in ("Classifier", "Regressor"))


# Families.
TREES = _both_tasks("DecisionTree", "ExtraTree")
FORESTS = _both_tasks("RandomForest", "ExtraTrees")
HISTOGRAM_BOOSTING = _both_tasks("HistGradientBoosting")
GRADIENT_BOOSTING = (*_both_tasks("GradientBoosting"), *HISTOGRAM_BOOSTING)
ADABOOST = _both_tasks("AdaBoost")
LIGHTGBM = _both_tasks("LGBM")
XGBOOST = _both_tasks("XGB")
CATBOOST = _both_tasks("CatBoost")
VOTING = _both_tasks("Voting")
STACKING = _both_tasks("Stacking")
DUMMIES = _both_tasks("Dummy")
KERNEL_SVC = ("SVC", "NuSVC")
KERNEL_SVM = (*KERNEL_SVC, "SVR", "NuSVR")

# The columns that they take.
VECTORIZERS = ("CountVectorizer", "HashingVectorizer", "TfidfVectorizer")
ENCODES_LABELS = (
    *("OneHotEncoder", "OrdinalEncoder", "TargetEncoder", "MissingIndicator"),
    *VECTORIZERS,
)
PASSES_LABELS_THROUGH = ("SimpleImputer", "FunctionTransformer")
MAY_GIVE_SPARSE = (*VECTORIZERS, "TfidfTransformer", "KBinsDiscretizer")  # Or `sparse_output`.
SAMPLES_LABELS = ("RandomOverSampler", "RandomUnderSampler", "SMOTEN", "SMOTENC")
REFUSES_PUNCTUATED_NAMES = (*LIGHTGBM, *XGBOOST)
REFUSES_NEGATIVES = ("MultinomialNB", "ComplementNB", "CategoricalNB")

# How they treat the estimators that they hold.
HOLDS_EITHER_TASK = ("StackingClassifier", "OneVsRestClassifier", "RFE", "RFECV")
FITS_BINARY_PARTS = ("OneVsRestClassifier", "OneVsOneClassifier", "OutputCodeClassifier")
PASSES_WEIGHTS_ON = (
    *(*VOTING, *STACKING),
    *("TransformedTargetRegressor", "CalibratedClassifierCV", "RANSACRegressor"),
)
PASSES_ALL_COLUMNS = (
    *(*VOTING, *STACKING, *FITS_BINARY_PARTS, "TransformedTargetRegressor"),
    *("CalibratedClassifierCV", "FixedThresholdClassifier", "TunedThresholdClassifierCV"),
)
PASSES_ALL_ROWS_IN_ORDER = (
    *("Pipeline", "ColumnTransformer", "FeatureUnion", "SelectFromModel", "RFE", *VOTING),
    *("TransformedTargetRegressor", "OneVsRestClassifier", "OutputCodeClassifier"),
    "FixedThresholdClassifier",
)

# How they are fitted.
CROSS_PREDICTS_EVERY_ROW = (*STACKING, "TargetEncoder")
# Each output comes from one column, and never from the target.
COLUMN_BY_COLUMN = (
    *("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "SimpleImputer"),
    *("OneHotEncoder", "OrdinalEncoder"),
)
ARRANGES_STEPS = ("Pipeline", "ColumnTransformer")
# They do the same with a DataFrame of numbers as with its array.
IGNORES_NAMES = (*COLUMN_BY_COLUMN, "PolynomialFeatures", "PCA")
BINS_ITS_ROWS = (*XGBOOST, *LIGHTGBM, *HISTOGRAM_BOOSTING)
NEEDS_CONSECUTIVE_CLASSES = ("XGBClassifier",)
STOPS_EARLY = (*LIGHTGBM, *XGBOOST, *CATBOOST, *HISTOGRAM_BOOSTING)
# Samplers that only drop or copy rows, and say which in `sample_indices_`.
PICKS_ROWS = (
    *("RandomOverSampler", "RandomUnderSampler", "NearMiss", "TomekLinks", "AllKNN"),
    *("EditedNearestNeighbours", "RepeatedEditedNearestNeighbours", "OneSidedSelection"),
    *("CondensedNearestNeighbour", "NeighbourhoodCleaningRule", "InstanceHardnessThreshold"),
)

# What their `predict` returns.
PREDICTS_LARGEST_PROBA = (
    *TREES,
    *FORESTS,
    "BaggingClassifier",
    "LGBMClassifier",
    "CatBoostClassifier",
    "CalibratedClassifierCV",
)
PREDICTS_LARGEST_DECISION = (
    *("LogisticRegression", "LogisticRegressionCV", "LinearSVC", "SGDClassifier", "Perceptron"),
    *(*GRADIENT_BOOSTING, "AdaBoostClassifier"),
)
# Their features times `coef_`, plus `intercept_`.
LINEAR_REGRESSORS = ("LinearRegression", "Ridge", "Lasso", "ElasticNet")
