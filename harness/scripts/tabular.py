"""scikit-learn's own estimators, on arrays and on tables."""

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import (
    ColumnTransformer,
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    StackingRegressor,
    VotingClassifier,
)
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import RFE, SelectKBest, f_classif
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    RANSACRegressor,
    Ridge,
    RidgeCV,
)
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    PowerTransformer,
    RobustScaler,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from harness.scripts.data import amounts, as_frame, census, classes, customers, houses, passengers
from harness.scripts.script import cross_val_score, cross_validate, script


def passenger_columns():
    numbers = Pipeline(
        [("imputer", SimpleImputer(strategy="median")), ("scaler", StandardScaler())]
    )
    labels = Pipeline(
        [
            ("imputer", SimpleImputer(strategy="most_frequent")),
            ("onehot", OneHotEncoder(handle_unknown="ignore")),
        ]
    )
    return ColumnTransformer(
        [("num", numbers, ["Age", "Fare", "SibSp"]), ("cat", labels, ["Sex", "Embarked", "Pclass"])]
    )


def house_columns():
    return make_column_transformer(
        (
            make_pipeline(SimpleImputer(), RobustScaler()),
            make_column_selector(dtype_include="number"),
        ),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )


@script
def first_svc(size):
    X, y = classes(size, 8, n_classes=3)
    return cross_val_score(SVC(kernel="linear", C=1), X[:5_000], y[:5_000], cv=size.folds)


@script
def scaled_logistic(size):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    return cross_validate(
        model,
        *classes(size),
        cv=size.folds,
        scoring=["accuracy", "precision", "recall", "f1", "roc_auc"],
    )


@script
def unconverged_logistic_on_a_frame(size):
    X, y = classes(size)
    X = as_frame(X * np.logspace(-2, 4, 20))
    model = make_pipeline(StandardScaler(with_std=False), LogisticRegression())
    return cross_val_score(model, X, y, cv=size.folds, scoring="neg_log_loss")


@script
def titanic_logistic(size):
    model = Pipeline([("prep", passenger_columns()), ("clf", LogisticRegression(max_iter=1000))])
    return cross_val_score(model, *passengers(size), cv=size.folds, scoring="accuracy")


@script
def titanic_forest_with_train_scores(size):
    forest = RandomForestClassifier(size.trees, max_depth=6, random_state=42, n_jobs=-1)
    model = make_pipeline(passenger_columns(), forest)
    return cross_validate(model, *passengers(size), cv=size.folds, return_train_score=True)


@script
def titanic_get_dummies(size):
    X, y = passengers(size)
    X = pd.get_dummies(X[["Pclass", "Sex", "SibSp", "Embarked", "Alone"]], drop_first=True)
    return cross_val_score(DecisionTreeClassifier(max_depth=4, random_state=0), X, y, cv=size.folds)


@script
def titanic_neighbours_with_ties(size):
    X, y = passengers(size)
    model = make_pipeline(MinMaxScaler(), KNeighborsClassifier(7))
    return cross_val_score(model, X[["Pclass", "SibSp", "Alone"]], y, cv=size.folds)


@script
def titanic_as_an_object_array(size):
    X, y = passengers(size)
    columns = ColumnTransformer([("sex", OneHotEncoder(), [1])], remainder="passthrough")
    X = X[["Pclass", "Sex", "Fare"]].values
    return cross_val_score(make_pipeline(columns, GaussianNB()), X, y.values, cv=size.folds)


@script
def titanic_soft_vote(size):
    members = [
        ("lr", LogisticRegression()),
        ("nb", GaussianNB()),
        ("trees", ExtraTreesClassifier(size.trees, max_depth=5, random_state=1)),
    ]
    model = make_pipeline(passenger_columns(), VotingClassifier(members, voting="soft"))
    return cross_val_score(model, *passengers(size), cv=size.folds, scoring="roc_auc")


@script
def house_ridge_on_log_prices(size):
    X, y = houses(size)
    model = make_pipeline(house_columns(), Ridge(alpha=10))
    cv = KFold(size.folds, shuffle=True, random_state=42)
    return cross_val_score(model, X, np.log1p(y), cv=cv, scoring="neg_root_mean_squared_error")


@script
def house_transformed_target(size):
    lasso = TransformedTargetRegressor(Lasso(0.001), func=np.log1p, inverse_func=np.expm1)
    return cross_validate(
        make_pipeline(house_columns(), lasso),
        *houses(size),
        cv=size.folds,
        scoring={"mae": "neg_mean_absolute_error", "r2": "r2"},
    )


@script
def house_gradient_boosting(size):
    model = make_pipeline(
        house_columns(),
        GradientBoostingRegressor(n_estimators=size.trees, loss="huber", random_state=5),
    )
    return cross_val_score(
        model, *houses(size), cv=size.folds, scoring="neg_mean_squared_log_error"
    )


@script
def house_stack(size):
    members = [("ridge", RidgeCV()), ("tree", DecisionTreeRegressor(max_depth=4, random_state=0))]
    model = make_pipeline(house_columns(), StackingRegressor(members, cv=size.folds))
    return cross_val_score(model, *houses(size), cv=size.folds)


@script
def house_target_encoding(size):
    X, y = houses(size)
    encoder = TargetEncoder(cv=KFold(size.folds, shuffle=True, random_state=0))
    columns = make_column_transformer((encoder, ["Neighborhood", "Fence"]), remainder="passthrough")
    model = make_pipeline(
        columns, HistGradientBoostingRegressor(max_iter=size.trees, random_state=0)
    )
    return cross_val_score(model, X, np.log(y), cv=size.folds)


@script
def house_pandas_output(size):
    X, y = houses(size)
    first = make_column_transformer(
        (SimpleImputer(), ["Frontage", "GrLivArea"]),
        (OrdinalEncoder(), ["Fence"]),
        verbose_feature_names_out=False,
    )
    second = make_column_transformer((SplineTransformer(), ["GrLivArea"]), remainder="passthrough")
    model = make_pipeline(first, second, Ridge()).set_output(transform="pandas")
    return cross_val_score(model, X, y, cv=size.folds)


@script
def census_with_spaces(size):
    columns = make_column_transformer(
        (OneHotEncoder(drop="first"), ["workclass", "education"]), remainder=StandardScaler()
    )
    model = make_pipeline(columns, LogisticRegression(class_weight="balanced"))
    return cross_validate(
        model, *census(size), cv=size.folds, scoring=["roc_auc", "balanced_accuracy"]
    )


@script
def census_ordinal_boosting(size):
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    columns = ColumnTransformer(
        [("labels", encoder, ["workclass", "education"])], remainder="passthrough"
    )
    booster = HistGradientBoostingClassifier(
        max_iter=size.trees, categorical_features=[0, 1], random_state=0
    )
    return cross_validate(make_pipeline(columns, booster), *census(size), cv=size.folds)


@script
def churn_native_categories(size):
    X, y = customers(size)
    model = HistGradientBoostingClassifier(max_iter=size.trees, random_state=0)
    return cross_val_score(
        model, X.drop(columns="joined"), y, cv=size.folds, scoring="neg_log_loss"
    )


@script
def churn_with_a_date_left_unused(size):
    columns = make_column_transformer(
        (
            make_pipeline(SimpleImputer(add_indicator=True), PowerTransformer()),
            ["charges", "calls"],
        ),
        (OneHotEncoder(), ["contract", "region"]),
    )
    model = make_pipeline(columns, LogisticRegression(class_weight={"Yes": 3, "No": 1}))
    return cross_val_score(model, *customers(size), cv=size.folds, scoring="f1_macro")


@script
def churn_f1_of_yes(size):
    X, y = customers(size)
    scorer = make_scorer(f1_score, pos_label="Yes")
    return cross_val_score(
        LinearDiscriminantAnalysis(), X[["tenure", "charges"]], y, cv=size.folds, scoring=scorer
    )


@script
def pca_then_svc(size):
    X, y = classes(size, 40)
    model = make_pipeline(StandardScaler(), PCA(0.9), SVC(C=10))
    return cross_val_score(model, as_frame(X[:5_000]), y[:5_000], cv=size.folds)


@script
def selected_features(size):
    model = make_pipeline(SelectKBest(f_classif, k=8), LinearSVC(random_state=0))
    return cross_val_score(model, *classes(size, 60), cv=size.folds, scoring="average_precision")


@script
def recursive_elimination(size):
    return cross_val_score(
        RFE(LinearRegression(), n_features_to_select=8, step=4), *amounts(size), cv=size.folds
    )


@script
def polynomial_regression(size):
    model = make_pipeline(PolynomialFeatures(2, include_bias=False), LinearRegression())
    return cross_val_score(
        model, *amounts(size, 8), cv=size.folds, scoring="neg_mean_squared_error"
    )


@script
def elastic_net_on_a_frame(size):
    X, y = amounts(size, 50)
    model = make_pipeline(StandardScaler(), ElasticNet(alpha=0.1))
    return cross_val_score(model, as_frame(X), pd.Series(y), cv=size.folds)


@script
def small_network(size):
    X, y = classes(size)
    network = MLPClassifier((32,), max_iter=size.trees, random_state=1)
    return cross_val_score(
        make_pipeline(StandardScaler(), network),
        as_frame(X[:5_000]),
        y[:5_000],
        cv=size.folds,
        scoring="neg_log_loss",
    )


@script
def calibrated_svm(size):
    model = CalibratedClassifierCV(LinearSVC(random_state=0), cv=size.folds)
    return cross_val_score(model, *classes(size), cv=size.folds, scoring="neg_brier_score")


@script
def one_against_the_rest(size):
    model = OneVsRestClassifier(LogisticRegression())
    return cross_validate(
        model, *classes(size, n_classes=4), cv=size.folds, scoring=["roc_auc_ovr", "f1_weighted"]
    )


@script
def adaboost_of_stumps(size):
    model = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=1), n_estimators=size.trees, random_state=0
    )
    return cross_val_score(model, *classes(size, 8), cv=size.folds)


@script
def robust_regression(size):
    return cross_val_score(
        RANSACRegressor(max_trials=size.trees, random_state=0), *amounts(size, 8), cv=size.folds
    )


@script
def claim_counts_with_exposure(size):
    X, y = amounts(size, 8)
    exposure = np.random.default_rng(0).uniform(0.1, 1, len(y))
    counts = np.random.default_rng(1).poisson(np.exp(y / 400) * exposure)
    return cross_validate(
        PoissonRegressor(alpha=1e-3),
        X,
        counts / exposure,
        cv=size.folds,
        params={"sample_weight": exposure},
    )


@script
def weights_through_a_pipeline(size):
    X, y = classes(size, weights=[0.8])
    params = {"logisticregression__sample_weight": np.where(y, 4, 1)}
    return cross_val_score(
        make_pipeline(StandardScaler(), LogisticRegression()),
        X,
        y,
        cv=size.folds,
        params=params,
        scoring="f1",
    )


@script
def dummy_baseline(size):
    X, y = classes(size)
    return cross_val_score(
        DummyClassifier(strategy="most_frequent"), X.tolist(), y.tolist(), cv=size.folds
    )


@script
def pixels_as_bytes(size):
    X, y = classes(size, 64, n_classes=5, n_informative=20)
    pixels = np.clip(X[:5_000] * 2 + 8, 0, 16).astype(np.uint8)
    return cross_val_score(KNeighborsClassifier(3), pixels, y[:5_000], cv=size.folds)


@script
def float32_forest(size):
    X, y = amounts(size, 8)
    model = RandomForestRegressor(size.trees, max_depth=5, max_features="sqrt", random_state=0)
    return cross_val_score(model, X.astype("float32"), y.astype("float32"), cv=size.folds)


@script
def float32_embeddings(size):
    X, y = classes(size, 64)
    model = make_pipeline(Normalizer(), LogisticRegression(C=10))
    return cross_validate(
        model, X.astype("float32"), y, cv=size.folds, scoring=["accuracy", "roc_auc"]
    )


@script
def float32_ridge(size):
    X, y = amounts(size)
    return cross_val_score(Ridge(), X.astype("float32"), y, cv=size.folds)


@script
def coefficients_of_each_fold(size):
    return cross_validate(Ridge(), *amounts(size), cv=size.folds, return_estimator=True)


@script
def two_targets(size):
    X, y = amounts(size)
    return cross_val_score(MultiOutputRegressor(Ridge()), X, np.c_[y, y + X[:, 0]], cv=size.folds)


@script
def neighbour_imputation(size):
    X, y = houses(size)
    X = X.select_dtypes("number")[:3_000]
    model = make_pipeline(KNNImputer(), StandardScaler(), SVR(C=1e4))
    return cross_val_score(model, X, y[:3_000], cv=size.folds, scoring="neg_median_absolute_error")


@script
def values_of_dummies(size):
    X, y = passengers(size)
    dummies = pd.get_dummies(X[["Sex", "Embarked", "Fare"]]).to_numpy()
    return cross_val_score(
        make_pipeline(RobustScaler(), LogisticRegression()), dummies, y, cv=size.folds
    )


@script
def ages_imputed_from_the_rest(size):
    X, y = passengers(size)
    model = make_pipeline(IterativeImputer(max_iter=2, random_state=0), GaussianNB())
    return cross_val_score(model, X[["Age", "Pclass", "Fare"]], y, cv=size.folds)
