"""What `adkeep run REPORTS ACTIONS` does, with Polars and LightGBM: one good setting, tuned for speed, and no store."""

import json
import sys
import warnings

import lightgbm as lgb
import numpy as np
from boosting import fit_both
from falls import make_features
from features import HORIZON, Panel, features, shift, trailing

EPSILON = 10
SETTING = {"learning_rate": 0.1, "num_leaves": 12, "min_data_in_leaf": 50, "feature_fraction": 0.3}
QUIET = {"max_bin": 63, "force_col_wise": True, "verbose": -1}
LIST_LENGTH = 15
FALL_SHARE = 1 / 3
SERIES_DAYS = 91
FIRST_TRAINING_DAY = 13


def score_units(panel):
    eligible, open_ended, before, after = panel.windows(EPSILON)
    day, last = np.arange(panel.shape[1]), panel.shape[1] - 1
    rows = eligible & ((open_ended & (day + HORIZON <= last)) | (day == last))
    _, x = features(panel, EPSILON, rows)
    unit, day = np.nonzero(rows)
    before, after, spending, today = before[rows], after[rows], panel.cost[rows] > 0, day == last

    past = (part[~today] for part in (x, before, after, day, spending))
    risk, loss, _ = fit_both(*past, EPSILON, [SETTING], patience=15)
    churn_risk, at_risk = risk.predict(x[today]), loss.predict(x[today]) * before[today]
    top = [
        {"unit_id": panel.units["unit_id"][int(unit[today][row])], "churn_risk": churn_risk[row], "at_risk": at_risk[row]}
        for row in np.argsort(-at_risk * spending[today])[:LIST_LENGTH]
    ]
    return {"scored": len(at_risk), "still_spending": int(spending[today].sum()), "call_list": top}


def fit_falls(x, y, held_out, objective):
    """Picks the rounds on a quarter of the advertisers, and then fits again on all of them."""
    options = SETTING | QUIET | {"objective": objective}
    train, valid = lgb.Dataset(x[~held_out], y[~held_out]), lgb.Dataset(x[held_out], y[held_out])
    trial = lgb.train(options, train, 400, [valid], callbacks=[lgb.early_stopping(15, verbose=False)])
    return lgb.train(options, lgb.Dataset(x, y), trial.best_iteration)


def list_calls(panel):
    """The advertisers that stand to lose most, by the features of falls.py and the horizon that adkeep would choose."""
    days = panel.shape[1]
    horizon = 28 if days >= 68 else 14
    _, first_units = np.unique(panel.advertiser, return_index=True)
    measures = [sum(panel.changes[name].values()) for name in ("cost", "impressions", "clicks", "conversions", "revenue")]
    series = np.stack([panel.by_advertiser(values)[first_units] for values in (*measures, panel.cost > 0)], 1)
    week, month, total = trailing(series[:, 0], 7, 28, horizon)
    baseline = horizon * month / np.minimum(np.arange(days) + 1, 28)
    day = np.arange(days)
    rows = (week > 0) & ((day >= FIRST_TRAINING_DAY) & (day + horizon < days) | (day == days - 1))
    advertiser, day = np.nonzero(rows)
    today = day == days - 1

    padded = np.pad(series, ((0, 0), (0, 0), (SERIES_DAYS - 1, 0)), constant_values=np.nan)
    daily = np.lib.stride_tricks.sliding_window_view(padded, SERIES_DAYS, 2)[advertiser, :, day, ::-1]
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        x = make_features(daily, day + panel.first)
        kept = np.where(rows, shift(total, -horizon) / baseline, np.nan)
        shortfall = (1 - kept / np.nanmedian(kept, 0))[rows][~today]
    fell, held_out = shortfall > FALL_SHARE, advertiser[~today] % 4 == 0
    risk = fit_falls(x[~today], fell, held_out, "binary").predict(x[today])
    loss = fit_falls(x[~today], shortfall * fell, held_out, "cross_entropy").predict(x[today]) * baseline[rows][today]
    ids = panel.units["advertiser_id"].gather(first_units[advertiser[today]])
    items = [{"id": ids[int(row)], "risk": risk[row], "loss": loss[row]} for row in np.argsort(-loss)[:LIST_LENGTH]]
    return {"sources": [{"scored": len(loss)}], "items": items}


market = Panel(*sys.argv[1:])
print(json.dumps(score_units(market) | {"calls": list_calls(market)}))
