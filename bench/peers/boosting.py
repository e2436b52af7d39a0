"""LightGBM on the features of features.py: trained on labels that end by the cut-off, and scored on the days after."""

import itertools

import lightgbm as lgb
import numpy as np
from features import HORIZON, Panel, features
from peer import serve

COMMON = {"learning_rate": 0.04, "bagging_fraction": 0.8, "bagging_freq": 1, "lambda_l2": 10, "max_bin": 63}
COMMON |= {"verbose": -1, "force_col_wise": True, "feature_pre_filter": False, "deterministic": True}
GRID = [
    {"num_leaves": leaves, "min_data_in_leaf": rows, "feature_fraction": share}
    for (leaves, rows), share in itertools.product([(4, 20), (12, 50), (40, 100)], [0.15, 0.5])
]


def fit_both(x, before, after, day, spending, epsilon, grid, patience=40):
    """Models of churn and of the share of spend that is lost, and the setting that they share.

    The setting and the rounds are picked by the loss on the latest days' still-spending windows, a horizon after the
    rest. Then each model is fitted again on all days.
    """
    split = np.quantile(day, 0.8)
    early, late = np.flatnonzero(day <= split - HORIZON), np.flatnonzero((day > split) & spending)
    whole = lgb.Dataset(x, np.zeros(len(x)), params=COMMON, free_raw_data=False).construct()
    train, valid = whole.subset(early).construct(), whole.subset(late).construct()

    def fit(y, objective, grid):
        for data, labels in ((whole, y), (train, y[early]), (valid, y[late])):
            data.set_label(labels)
        options = COMMON | {"objective": objective}
        stop = lambda: [lgb.early_stopping(patience, verbose=False)]
        trials = [(lgb.train(options | point, train, 1500, [valid], callbacks=stop()), point) for point in grid]
        best, point = min(trials, key=lambda trial: min(trial[0].best_score["valid_0"].values()))
        return lgb.train(options | point, whole, max(patience, round(best.best_iteration * 1.1))), point

    risk, point = fit(after <= epsilon + 1e-6, "binary", grid)
    loss, _ = fit(np.clip(1 - after / before, 0, 1), "cross_entropy", [point])
    return risk, loss, point


def backtest(reports, actions, epsilon, cutoff, signals=()):
    panel = Panel(reports, actions, signals)
    eligible, open_ended, before, after = panel.windows(epsilon)
    names, x = features(panel, epsilon, eligible)
    unit, day = np.nonzero(eligible)
    before, after, spending = before[eligible], after[eligible], panel.cost[eligible] > 0
    past = (day + panel.first + HORIZON <= cutoff) & open_ended[eligible]
    future = day + panel.first >= cutoff

    risk, loss, point = fit_both(*(part[past] for part in (x, before, after, day, spending)), epsilon, GRID)
    gains = risk.feature_importance("gain")
    return {
        "unit_id": panel.units["unit_id"].gather(unit[future]).to_list(),
        "day": (day[future] + panel.first).tolist(),
        "churned": (after[future] <= epsilon + 1e-6).tolist(),
        "risk": risk.predict(x[future]).tolist(),
        "spend_at_risk": (loss.predict(x[future]) * before[future]).tolist(),
        "settings": point | {"rounds": risk.num_trees()},
        "gains": {names[i]: round(gains[i] / gains.sum(), 3) for i in np.argsort(-gains)[:25]},
    }


if __name__ == "__main__":
    serve(backtest)
