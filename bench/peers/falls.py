"""LightGBM on the call list's label. It gets each advertiser's daily figures, and makes its own features from them."""

import warnings

import lightgbm as lgb
import numpy as np
from peer import serve

OPTIONS = {"learning_rate": 0.04, "min_data_in_leaf": 50, "feature_fraction": 0.4, "lambda_l2": 10, "max_bin": 63}
OPTIONS |= {"bagging_fraction": 0.8, "bagging_freq": 1, "verbose": -1, "force_col_wise": True, "deterministic": True}
LEAVES = [4, 16]
MEASURES = 6


def make_features(daily, day):
    """`daily` is [row, series, days ago]: cost, impressions, clicks, conversions, revenue, live units, then signals."""

    def mean(series, until, start=0):
        return np.nanmean(daily[:, series, start:until], axis=1)

    def against_market(values):
        medians = {one: np.nanmedian(values[day == one]) for one in np.unique(day)}
        return values - np.array([medians[one] for one in day])

    cost, pace = daily[:, 0], mean(0, 28)
    spent = cost > 0
    spans = [(1, 0), (2, 0), (3, 0), (7, 0), (14, 0), (14, 7), (21, 14), (28, 21), (56, 28), (91, 56)]
    relative = [np.log(pace)] + [mean(0, *span) / pace for span in spans]
    for series in range(1, 5):
        usual = mean(series, 91) / mean(0, 91)
        relative += [np.log(usual)] + [mean(series, days) / mean(0, days) / usual for days in (7, 28)]
    columns = relative + [against_market(values) for values in relative]
    columns += [spent[:, :days].mean(axis=1) for days in (3, 7, 14, 28, 56)]
    columns += [spent.argmax(axis=1), spent.shape[1] - spent[:, ::-1].argmax(axis=1)]
    columns += [np.nanstd(cost[:, :days], axis=1) / mean(0, days) for days in (7, 28)]
    columns += [np.nanmax(cost[:, :28], axis=1) / pace, mean(5, 28), mean(5, 1) / mean(5, 28), mean(5, 7) / mean(5, 28)]
    dates = day.astype("datetime64[D]")
    columns.append((dates - dates.astype("datetime64[M]")).astype(int))
    for series in range(MEASURES, daily.shape[1]):
        day_mean, week_mean, month_mean = (mean(series, days) for days in (1, 7, 28))
        columns += [day_mean, week_mean, month_mean, day_mean / month_mean, week_mean / month_mean]
    return np.column_stack(columns)


def fit(x, y, held_out, objective):
    """Picks the leaves and the rounds on a quarter of the advertisers, and then fits again on all of them."""
    trials = []
    for leaves in LEAVES:
        options = OPTIONS | {"objective": objective, "num_leaves": leaves}
        train, valid = lgb.Dataset(x[~held_out], y[~held_out]), lgb.Dataset(x[held_out], y[held_out])
        model = lgb.train(options, train, 400, [valid], callbacks=[lgb.early_stopping(30, verbose=False)])
        trials.append((min(model.best_score["valid_0"].values()), model.best_iteration, options))
    _, rounds, options = min(trials, key=lambda trial: trial[0])
    return lgb.train(options, lgb.Dataset(x, y), rounds)


def predict_falls(path, days_each, day, held_out, lost_share):
    """The first rows of the file have a `lost_share`, and are trained on. It predicts the rest."""
    daily = np.fromfile(path, np.float32).reshape(len(day), -1, days_each)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        x = make_features(daily, np.array(day))
    lost_share, held_out = np.array(lost_share), np.array(held_out)
    past, future = x[: len(lost_share)], x[len(lost_share) :]
    return {
        "risk": fit(past, lost_share > 0, held_out, "binary").predict(future).tolist(),
        "lost_share": fit(past, lost_share, held_out, "cross_entropy").predict(future).tolist(),
    }


if __name__ == "__main__":
    serve(predict_falls)
