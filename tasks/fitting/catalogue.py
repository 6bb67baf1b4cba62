"""The catalogue: the libraries' own estimators, named by import path so that listing them costs nothing."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, Literal


@dataclass(frozen=True)
class Entry:
    summary: str
    module: str
    classifier: str | None
    regressor: str | None
    cost: int = 1  # roughly, in fits of one tree: the dearest models start first
    inputs: Literal["scaled", "plain", "float32"] = "scaled"  # trees round to float32 anyway
    params: dict[str, Any] = field(default_factory=dict)  # where we differ from the library's defaults
    ensemble: Literal["averaging", "boosting"] | None = None
    max_rows: int | None = None  # beyond this it would run for hours
    probabilities: bool = True  # or else its classifier gives decision values
    prefixes: bool = False  # its first members are the smaller ensemble that the same seed gives

    def estimator(self, classification: bool) -> str | None:
        return self.classifier if classification else self.regressor

    @property
    def library(self) -> str:
        return self.module.partition(".")[0]

    @property
    def installed(self) -> bool:
        return find_spec(self.library) is not None


_LINEAR, _SVM, _ENSEMBLE = "sklearn.linear_model", "sklearn.svm", "sklearn.ensemble"

# fmt: off
CATALOGUE = {
    "baseline": Entry("ignores the features", "sklearn.dummy", "DummyClassifier", "DummyRegressor", 0, "plain"),
    "naive_bayes": Entry("Gaussian naive Bayes", "sklearn.naive_bayes", "GaussianNB", None),
    "logistic": Entry("logistic regression", _LINEAR, "LogisticRegression", None, params={"max_iter": 1000}),
    "linear": Entry("least squares", _LINEAR, None, "LinearRegression"),
    "ridge": Entry("least squares with an L2 penalty", _LINEAR, None, "Ridge"),
    "perceptron": Entry("perceptron", _LINEAR, "Perceptron", None, probabilities=False),
    "linear_svm": Entry("linear SVM with a nearly hard margin", _SVM, "LinearSVC", None, 2, params={"C": 1000.0},
                        probabilities=False),
    "soft_margin_svm": Entry("linear SVM with a soft margin", _SVM, "LinearSVC", "LinearSVR", 2, probabilities=False),
    "rbf_svm": Entry("SVM with an RBF kernel", _SVM, "SVC", "SVR", 30, max_rows=100_000, probabilities=False),
    "knn": Entry("5 nearest neighbours", "sklearn.neighbors", "KNeighborsClassifier", "KNeighborsRegressor", 2,
                 max_rows=1_000_000),
    "tree": Entry("decision tree", "sklearn.tree", "DecisionTreeClassifier", "DecisionTreeRegressor", 1, "float32"),
    "voting": Entry("mean of its members", _ENSEMBLE, "VotingClassifier", "VotingRegressor", 3,
                    params={"voting": "soft"}),
    "bagging": Entry("bagged copies of its base, by default a tree", _ENSEMBLE, "BaggingClassifier",
                     "BaggingRegressor", 7, "float32", ensemble="averaging", prefixes=True),
    "random_forest": Entry("random forest", _ENSEMBLE, "RandomForestClassifier", "RandomForestRegressor",
                           25, "float32", ensemble="averaging", prefixes=True),
    "extra_trees": Entry("extremely randomised trees", _ENSEMBLE, "ExtraTreesClassifier", "ExtraTreesRegressor",
                         20, "float32", ensemble="averaging", prefixes=True),
    "adaboost": Entry("AdaBoost over its base, by default a small tree", _ENSEMBLE, "AdaBoostClassifier",
                      "AdaBoostRegressor", 8, "float32", ensemble="boosting", prefixes=True),
    "gradient_boosting": Entry("gradient boosting", _ENSEMBLE, "GradientBoostingClassifier",
                               "GradientBoostingRegressor", 22, "float32", ensemble="boosting", prefixes=True),
    "hist_gradient_boosting": Entry("histogram gradient boosting", _ENSEMBLE, "HistGradientBoostingClassifier",
                                    "HistGradientBoostingRegressor", 6, "plain", ensemble="boosting"),
    "xgboost": Entry("XGBoost", "xgboost", "XGBClassifier", "XGBRegressor", 4, "float32",
                     params={"n_jobs": 1}, ensemble="boosting"),
    "lightgbm": Entry("LightGBM", "lightgbm", "LGBMClassifier", "LGBMRegressor", 4, "plain",
                      params={"n_jobs": 1, "verbose": -1, "deterministic": True, "force_col_wise": True},
                      ensemble="boosting"),
}
# fmt: on

_DEFAULT_ROSTER = [
    "baseline", "logistic", "naive_bayes", "linear", "tree", "bagging", "random_forest", "adaboost",
    "gradient_boosting",
]  # fmt: skip


def for_task(names: list[str], classification: bool) -> list[str]:
    return [name for name in names if CATALOGUE[name].estimator(classification)]


def default_roster(classification: bool) -> list[str]:
    return for_task(_DEFAULT_ROSTER, classification)


def default_members(classification: bool) -> list[str]:
    return for_task(["logistic", "naive_bayes", "linear", "tree"], classification)
