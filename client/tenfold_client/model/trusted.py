"""All that a model file may hold, besides the estimators and arrays that skops trusts itself."""

_DISTANCES = """BrayCurtis Canberra Chebyshev Dice Euclidean Hamming Haversine Jaccard Mahalanobis
    Manhattan Minkowski RogersTanimoto RussellRao SEuclidean SokalMichener SokalSneath"""
_SELECTION = "imblearn.under_sampling._prototype_selection"

_BY_MODULE = {
    "collections": "OrderedDict",
    "functools": "partial",
    "imblearn.combine._smote_enn": "SMOTEENN",
    "imblearn.combine._smote_tomek": "SMOTETomek",
    "imblearn.ensemble._bagging": "BalancedBaggingClassifier",
    "imblearn.ensemble._easy_ensemble": "EasyEnsembleClassifier",
    "imblearn.ensemble._forest": "BalancedRandomForestClassifier",
    "imblearn.ensemble._weight_boosting": "RUSBoostClassifier",
    "imblearn.metrics.pairwise": "ValueDifferenceMetric",
    "imblearn.over_sampling._adasyn": "ADASYN",
    "imblearn.over_sampling._random_over_sampler": "RandomOverSampler",
    "imblearn.over_sampling._smote.base": "SMOTE SMOTEN SMOTENC",
    "imblearn.over_sampling._smote.cluster": "KMeansSMOTE",
    "imblearn.over_sampling._smote.filter": "BorderlineSMOTE SVMSMOTE",
    "imblearn.pipeline": "Pipeline",
    "imblearn.under_sampling._prototype_generation._cluster_centroids": "ClusterCentroids",
    f"{_SELECTION}._condensed_nearest_neighbour": "CondensedNearestNeighbour",
    f"{_SELECTION}._edited_nearest_neighbours": """AllKNN EditedNearestNeighbours
        RepeatedEditedNearestNeighbours""",
    f"{_SELECTION}._instance_hardness_threshold": "InstanceHardnessThreshold",
    f"{_SELECTION}._nearmiss": "NearMiss",
    f"{_SELECTION}._neighbourhood_cleaning_rule": "NeighbourhoodCleaningRule",
    f"{_SELECTION}._one_sided_selection": "OneSidedSelection",
    f"{_SELECTION}._random_under_sampler": "RandomUnderSampler",
    f"{_SELECTION}._tomek_links": "TomekLinks",
    "lightgbm.basic": "Booster",
    "lightgbm.sklearn": "LGBMClassifier LGBMRegressor",
    "numpy": "dtype max mean median min",
    "scipy._lib.array_api_compat.numpy._aliases": "asarray",
    "scipy.interpolate._bsplines": "BSpline",
    "scipy.sparse._csr": "csr_array csr_matrix",
    "sklearn._loss.loss": "HalfTweedieLoss HalfTweedieLossIdentity",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.cluster._bisect_k_means": "_BisectingTree",
    "sklearn.cluster._kmeans": "_kmeans_single_elkan _kmeans_single_lloyd",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.feature_selection._mutual_info": "mutual_info_classif mutual_info_regression",
    "sklearn.feature_selection._univariate_selection": "chi2 f_classif f_regression r_regression",
    "sklearn.gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
    "sklearn.gaussian_process.kernels": """ConstantKernel DotProduct ExpSineSquared Exponentiation
        Matern Product RBF RationalQuadratic Sum WhiteKernel""",
    "sklearn.impute._iterative": "IterativeImputer _ImputerTriplet",
    "sklearn.metrics._classification": """accuracy_score balanced_accuracy_score f1_score
        jaccard_score matthews_corrcoef precision_score recall_score""",
    "sklearn.metrics._dist_metrics": " ".join(f"{each}Distance64" for each in _DISTANCES.split()),
    "sklearn.metrics._scorer": "_CurveScorer _Scorer",
    "sklearn.model_selection._split": """KFold LeaveOneOut RepeatedKFold RepeatedStratifiedKFold
        ShuffleSplit StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit""",
    "sklearn.multiclass": "_ConstantPredictor",
    "sklearn.neighbors._ball_tree": "BallTree",
    "sklearn.neighbors._kd_tree": "KDTree",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
    "sklearn.utils.validation": "check_array",
    "tenfold_client.model.catboost": "CatBoostClassifier CatBoostRegressor",
    "tenfold_client.model.columns": "SavedColumn",
    "tenfold_client.model.derivations": "Derivation column_major derived_numbers filled_text",
    "tenfold_client.model.encoders": "LevelEffects WordComponents WordCounts",
    "tenfold_client.model.routing": "RoutedStep Routing SavedSteps with_plain_names",
    "tenfold_client.model.saved": "SavedModel",
    "xgboost.core": "Booster",
    "xgboost.sklearn": "XGBClassifier XGBRegressor",
}

TRUSTED_TYPES = frozenset(
    f"{module}.{name}" for module, names in _BY_MODULE.items() for name in names.split()
)
