"""Everything that a request may name, by the module that holds it. Nothing else is imported."""


def package_of(module: str) -> str:
    return "catboost" if module == CATBOOST else module.partition(".")[0]


def _by_name(package: str, **modules: str) -> dict[str, str]:
    """Keywords are modules of the package, with `__` for a dot and `_` for the package itself."""
    return {
        name: package if module == "_" else f"{package}.{module.replace('__', '.')}"
        for module, names in modules.items()
        for name in names.split()
    }


CATBOOST = "tenfold_client.model.catboost"

CLASSIFIERS = _by_name(
    "sklearn",
    calibration="CalibratedClassifierCV",
    discriminant_analysis="LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    dummy="DummyClassifier",
    ensemble="""AdaBoostClassifier BaggingClassifier ExtraTreesClassifier GradientBoostingClassifier
        HistGradientBoostingClassifier RandomForestClassifier StackingClassifier
        VotingClassifier""",
    gaussian_process="GaussianProcessClassifier",
    linear_model="""LogisticRegression LogisticRegressionCV PassiveAggressiveClassifier Perceptron
        RidgeClassifier RidgeClassifierCV SGDClassifier""",
    model_selection="FixedThresholdClassifier TunedThresholdClassifierCV",
    multiclass="OneVsOneClassifier OneVsRestClassifier OutputCodeClassifier",
    naive_bayes="BernoulliNB CategoricalNB ComplementNB GaussianNB MultinomialNB",
    neighbors="KNeighborsClassifier NearestCentroid RadiusNeighborsClassifier",
    neural_network="MLPClassifier",
    semi_supervised="LabelPropagation LabelSpreading",
    svm="LinearSVC NuSVC SVC",
    tree="DecisionTreeClassifier ExtraTreeClassifier",
) | {"LGBMClassifier": "lightgbm", "XGBClassifier": "xgboost", "CatBoostClassifier": CATBOOST}
CLASSIFIERS |= _by_name(
    "imblearn",
    ensemble="""BalancedBaggingClassifier BalancedRandomForestClassifier EasyEnsembleClassifier
        RUSBoostClassifier""",
)

REGRESSORS = _by_name(
    "sklearn",
    compose="TransformedTargetRegressor",
    cross_decomposition="PLSRegression",
    dummy="DummyRegressor",
    ensemble="""AdaBoostRegressor BaggingRegressor ExtraTreesRegressor GradientBoostingRegressor
        HistGradientBoostingRegressor RandomForestRegressor StackingRegressor VotingRegressor""",
    gaussian_process="GaussianProcessRegressor",
    isotonic="IsotonicRegression",
    kernel_ridge="KernelRidge",
    linear_model="""ARDRegression BayesianRidge ElasticNet ElasticNetCV GammaRegressor
        HuberRegressor Lars LarsCV Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC LinearRegression
        OrthogonalMatchingPursuit OrthogonalMatchingPursuitCV PassiveAggressiveRegressor
        PoissonRegressor QuantileRegressor RANSACRegressor Ridge RidgeCV SGDRegressor
        TheilSenRegressor TweedieRegressor""",
    neighbors="KNeighborsRegressor RadiusNeighborsRegressor",
    neural_network="MLPRegressor",
    svm="LinearSVR NuSVR SVR",
    tree="DecisionTreeRegressor ExtraTreeRegressor",
) | {"LGBMRegressor": "lightgbm", "XGBRegressor": "xgboost", "CatBoostRegressor": CATBOOST}

PIPELINE = {"Pipeline": "sklearn.pipeline"}

TRANSFORMERS = PIPELINE | _by_name(
    "sklearn",
    cluster="Birch BisectingKMeans FeatureAgglomeration KMeans MiniBatchKMeans",
    compose="ColumnTransformer",
    decomposition="""DictionaryLearning FactorAnalysis FastICA IncrementalPCA KernelPCA
        LatentDirichletAllocation MiniBatchDictionaryLearning MiniBatchNMF MiniBatchSparsePCA NMF
        PCA SparsePCA TruncatedSVD""",
    discriminant_analysis="LinearDiscriminantAnalysis",
    ensemble="RandomTreesEmbedding",
    feature_extraction__text="CountVectorizer HashingVectorizer TfidfTransformer TfidfVectorizer",
    feature_selection="""GenericUnivariateSelect RFE RFECV SelectFdr SelectFpr SelectFromModel
        SelectFwe SelectKBest SelectPercentile SequentialFeatureSelector VarianceThreshold""",
    impute="KNNImputer MissingIndicator SimpleImputer",
    impute___iterative="IterativeImputer",
    kernel_approximation="""AdditiveChi2Sampler Nystroem PolynomialCountSketch RBFSampler
        SkewedChi2Sampler""",
    manifold="Isomap LocallyLinearEmbedding",
    neighbors="NeighborhoodComponentsAnalysis",
    neural_network="BernoulliRBM",
    pipeline="FeatureUnion",
    preprocessing="""Binarizer FunctionTransformer KBinsDiscretizer MaxAbsScaler MinMaxScaler
        Normalizer OneHotEncoder OrdinalEncoder PolynomialFeatures PowerTransformer
        QuantileTransformer RobustScaler SplineTransformer StandardScaler TargetEncoder""",
    random_projection="GaussianRandomProjection SparseRandomProjection",
)

SAMPLERS = _by_name(
    "imblearn",
    combine="SMOTEENN SMOTETomek",
    over_sampling="""ADASYN BorderlineSMOTE KMeansSMOTE RandomOverSampler SMOTE SMOTEN SMOTENC
        SVMSMOTE""",
    under_sampling="""AllKNN ClusterCentroids CondensedNearestNeighbour EditedNearestNeighbours
        InstanceHardnessThreshold NearMiss NeighbourhoodCleaningRule OneSidedSelection
        RandomUnderSampler RepeatedEditedNearestNeighbours TomekLinks""",
)

KERNELS = _by_name(
    "sklearn",
    gaussian_process__kernels="""ConstantKernel DotProduct ExpSineSquared Exponentiation Matern
        Product RBF RationalQuadratic Sum WhiteKernel""",
)

SPLITTERS = _by_name(
    "sklearn",
    model_selection="""KFold LeaveOneOut RepeatedKFold RepeatedStratifiedKFold ShuffleSplit
        StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit""",
)

FUNCTIONS = (
    _by_name(
        "sklearn",
        feature_selection="""chi2 f_classif f_regression mutual_info_classif mutual_info_regression
            r_regression""",
    )
    | _by_name("scipy", special="expit logit")
    | _by_name(
        "numpy",
        _="""abs absolute arcsinh cbrt cos exp exp2 expm1 log log10 log1p log2 max mean median min
            negative reciprocal sign sin sinh sqrt square tanh""",
    )
)

DTYPES = _by_name("numpy", _="bool float16 float32 float64 int8 int16 int32 int64 uint8")
