"""The cells of the study. The methods' constants come from those named `TUNING`, not the rest."""

from harness.simulation.contests import Contest
from harness.simulation.problems import Problem
from harness.simulation.real import RealProblem

_BASIC = ("stratified 5-fold", "hold-out")
_USUAL = ("5-fold", "stratified 10-fold", *_BASIC)
_RESAMPLED = ("3 x 5-fold", "shuffle-split", "bootstrap")
_LEFT_OUT = ("leave-one-out", "leave-2-out")
_DATED = ("time series", "last 20%")

TUNING = {
    Problem("ridge", 120, "normal", features=10): (*_USUAL, *_RESAMPLED, *_LEFT_OUT),
    Problem("ridge", 100, "normal", features=3, signal=0.3): _USUAL,
    Problem("ridge", 100, "lognormal", features=3, signal=2): _BASIC,
    Problem("ridge", 2_000, "t3", features=3): _BASIC,
    Problem("tree", 120, "normal", features=3, signal=2): (*_USUAL, *_RESAMPLED),
    Problem("full tree", 500, "normal", features=3, signal=2): (*_BASIC, "3 x 5-fold"),
    Problem("tree", 2_000, "normal", features=3, signal=2): _BASIC,
    Problem("ridge", 300, "normal", "groups", features=3): _BASIC,
    Problem("ridge", 300, "normal", "serial", features=3): _DATED,
    Problem("ridge", 150, "normal", "weights", features=3): _BASIC,
    Problem("logistic", 120, "60:40", features=10): (*_USUAL, *_RESAMPLED, "leave-one-out"),
    Problem("logistic", 100, "50:50", features=3, signal=6): _BASIC,
    Problem("logistic", 150, "92:8", features=3, signal=1.5): _USUAL,
    Problem("logistic", 2_000, "97:3", features=3): _BASIC,
    Problem("logistic", 200, "60:30:10", features=3, signal=2): _BASIC,
    Problem("tree", 120, "60:40", features=3, signal=0.5): (*_USUAL, "3 x 5-fold"),
    Problem("full tree", 150, "70:30", features=3, signal=2): (*_BASIC, "3 x 5-fold"),
    Problem("tree", 600, "90:10", features=3, signal=2): _BASIC,
    Problem("tree", 300, "50:50", "groups", features=3, signal=2): _BASIC,
}


def _reported(*arguments) -> Problem:
    return Problem(*arguments, features=5, signal=1.5, curved=True)


REPORT = {
    _reported("ridge", 100, "normal"): (*_USUAL, *_RESAMPLED, *_LEFT_OUT),
    _reported("ridge", 1_000, "normal"): (*_USUAL, *_RESAMPLED),
    _reported("ridge", 10_000, "normal"): _BASIC,
    _reported("tree", 100, "normal"): (*_USUAL, *_RESAMPLED),
    _reported("tree", 1_000, "normal"): _USUAL,
    _reported("tree", 10_000, "normal"): ("5-fold",),
    _reported("full tree", 300, "normal"): _BASIC,
    _reported("ridge", 400, "normal", "groups"): (*_USUAL, "leave-one-out"),
    _reported("tree", 400, "normal", "groups"): _BASIC,
    _reported("ridge", 400, "normal", "weights"): _BASIC,
    _reported("ridge", 400, "normal", "serial"): _DATED,
    _reported("tree", 400, "normal", "serial"): _DATED,
    Problem("ridge", 100, "lognormal"): _USUAL,
    Problem("ridge", 1_000, "lognormal"): _BASIC,
    Problem("ridge", 10_000, "lognormal"): ("5-fold",),
    Problem("tree", 100, "lognormal"): _BASIC,
    Problem("ridge", 100, "t3"): _BASIC,
    _reported("logistic", 100, "50:50"): (*_USUAL, *_RESAMPLED, *_LEFT_OUT),
    _reported("logistic", 100, "85:15"): _USUAL,
    _reported("logistic", 1_000, "50:50"): _USUAL,
    _reported("logistic", 1_000, "95:5"): _USUAL,
    _reported("logistic", 10_000, "98:2"): _BASIC,
    _reported("tree", 100, "50:50"): (*_USUAL, *_RESAMPLED),
    _reported("tree", 100, "85:15"): _BASIC,
    _reported("tree", 1_000, "50:50"): _USUAL,
    _reported("tree", 1_000, "95:5"): _BASIC,
    _reported("full tree", 300, "50:50"): _BASIC,
    _reported("logistic", 400, "70:30", "groups"): _BASIC,
    _reported("logistic", 400, "70:30", "weights"): _BASIC,
    _reported("logistic", 400, "70:30", "serial"): _DATED,
    _reported("logistic", 300, "50:30:20"): _BASIC,
    _reported("tree", 300, "50:30:20"): _BASIC,
}

_DEFAULT = ("stratified 5-fold",)
_WAGES, _DIAMONDS = ("AER/CPS1988", "wage"), ("ggplot2/diamonds", "price")
REAL_TUNING = {
    RealProblem("ridge", 300, *_WAGES): _DEFAULT,
    RealProblem("ridge", 1_500, *_WAGES): _DEFAULT,
    RealProblem("ridge", 300, *_WAGES, form="log"): _DEFAULT,
    RealProblem("ridge", 300, *_DIAMONDS): _DEFAULT,
    RealProblem("ridge", 2_000, *_DIAMONDS): _DEFAULT,
    RealProblem("boosting", 600, *_DIAMONDS, dated=True): ("later half",),
    RealProblem("ridge", 300, "ISLR/Wage", "wage", ("logwage",)): _DEFAULT,
}
REAL = {
    RealProblem("ridge", 300, "AER/CPSSW8", "earnings"): _DEFAULT,
    RealProblem("ridge", 300, "AER/NMES1988", "visits"): _DEFAULT,
    RealProblem("ridge", 300, "AER/NMES1988", "income"): _DEFAULT,
    RealProblem("ridge", 1_000, "COUNT/rwm5yr", "docvis", ("id",)): _DEFAULT,
    RealProblem("ridge", 500, "Ecdat/BudgetFood", "totexp"): _DEFAULT,
    RealProblem("tree", 500, "Ecdat/BudgetFood", "wfood"): _DEFAULT,
    RealProblem("ridge", 500, "Ecdat/Computers", "price"): _DEFAULT,
    RealProblem("boosting", 600, "Ecdat/Computers", "price", dated=True): ("later half",),
    RealProblem("logistic", 500, "Ecdat/HI", "whi", form="class"): _DEFAULT,
    RealProblem("tree", 500, "Ecdat/HI", "whi", form="class"): _DEFAULT,
    RealProblem("logistic", 1_000, "ISLR/Default", "default", form="class"): _DEFAULT,
}

_NO_SIGNAL = 0.01
NULL_TUNING = {
    Problem("ridge", 120, "normal", features=4): _DEFAULT,
    Problem("1-NN", 150, "normal", features=2): _DEFAULT,
    Problem("1-NN", 150, "50:50", features=2, signal=_NO_SIGNAL): ("stratified 10-fold",),
    Problem("1-NN", 200, "normal", "groups", features=2): ("5-fold",),
    Problem("logistic", 150, "50:50", features=10, signal=_NO_SIGNAL): _DEFAULT,
    Problem("logistic", 300, "75:25", features=4, signal=0.7): _DEFAULT,
    Problem("logistic", 1_500, "88:12", features=4, signal=1.3): _DEFAULT,
    Problem("logistic", 600, "62:38", features=4, signal=0.4): _DEFAULT,
    Problem("tree", 150, "60:40", features=4, signal=0.3): _DEFAULT,
    Problem("full tree", 150, "normal", features=2): _DEFAULT,
    Problem("shaky ridge", 3_000, "normal", features=4): _DEFAULT,
    Problem("shaky ridge", 10_000, "normal", features=4): ("5-fold",),
}
_REPEATED = ("stratified 5-fold", "3 x 5-fold")
NULL = {
    Problem("ridge", 100, "normal", features=3): (*_REPEATED, "hold-out", "bootstrap"),
    Problem("ridge", 40, "normal", features=3): ("leave-one-out",),
    Problem("ridge", 300, "lognormal", features=3): _DEFAULT,
    Problem("ridge", 200, "normal", "groups", features=3): ("5-fold",),
    Problem("ridge", 200, "normal", "weights", features=3): _DEFAULT,
    Problem("ridge", 400, "normal", "serial", features=3): ("time series",),
    Problem("shaky ridge", 5_000, "normal", features=3): _DEFAULT,
    Problem("full tree", 200, "normal", features=3): _REPEATED,
    Problem("full tree", 300, "normal", "groups", features=3): ("5-fold",),
    Problem("1-NN", 200, "normal", features=3): (*_REPEATED, "stratified 10-fold"),
    Problem("1-NN", 300, "normal", "groups", features=3): ("5-fold",),
    Problem("logistic", 200, "70:30", features=3): (*_REPEATED, "hold-out"),
    Problem("logistic", 200, "50:50", features=5, signal=_NO_SIGNAL): _DEFAULT,
    Problem("tree", 200, "50:50", features=3): _BASIC,
    Problem("full tree", 200, "50:50", features=3): _REPEATED,
    Problem("1-NN", 200, "70:30", features=3): _REPEATED,
    Problem("1-NN", 300, "50:50", "groups", features=3): _DEFAULT,
}
DAMAGED_COLUMN = [
    (RealProblem("ridge", 500, *_WAGES, form="log"), "education", None),
    (RealProblem("ridge", 500, *_WAGES, form="log"), "education", 1.3),
    (RealProblem("ridge", 500, "AER/CPSSW8", "earnings", form="log"), "education", None),
    (RealProblem("ridge", 500, "Ecdat/Computers", "price"), "screen", None),
]
"""With the noise added to it, in standard deviations, or None to drop it. Two shaped the test."""

CONTESTS_TUNING = [
    Contest(Problem("tree", 200, "50:50", signal=_NO_SIGNAL), "24 trees"),
    Contest(Problem("tree", 200, "60:40", features=8, signal=0.5), "24 trees"),
    Contest(Problem("tree", 200, "60:40", features=8, signal=1.2), "24 trees"),
    Contest(RealProblem("tree", 200, "AER/HMDA", "deny", form="class"), "24 trees"),
    Contest(Problem("tree", 200, "50:50", signal=_NO_SIGNAL), "100 random trees"),
    Contest(Problem("ridge", 150, "normal", features=12, signal=0.4), "20 subsets"),
    Contest(Problem("logistic", 200, "50:50", features=20, signal=_NO_SIGNAL), "20 subsets"),
    Contest(Problem("tree", 300, "50:50", "groups", signal=0.5), "24 trees"),
    Contest(Problem("tree", 200, "50:50", signal=0.5), "24 trees", "hold-out"),
    Contest(Problem("tree", 200, "50:50", signal=0.5), "24 trees", "3 x 5-fold"),
]
CONTESTS = [
    Contest(RealProblem("tree", 200, "Ecdat/HI", "whi", form="class"), "24 trees"),
    Contest(RealProblem("tree", 200, "modeldata/credit_data", "Status", form="class"), "24 trees"),
    Contest(RealProblem("tree", 200, "AER/Fertility2", "morekids", form="class"), "24 trees"),
    Contest(RealProblem("tree", 200, "AER/CPSSW8", "earnings", form="log"), "24 trees"),
    Contest(Problem("tree", 300, "70:30", features=8, signal=_NO_SIGNAL), "100 random trees"),
    Contest(Problem("tree", 200, "70:30", signal=0.7, curved=True), "24 trees", "3 x 5-fold"),
    Contest(Problem("tree", 400, "70:30", "groups", signal=0.7, curved=True), "24 trees"),
    Contest(Problem("tree", 300, "70:30", "weights", signal=0.7, curved=True), "24 trees"),
    Contest(Problem("ridge", 400, "normal", "serial", 12, 0.3), "20 subsets", "time series"),
]
