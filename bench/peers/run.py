"""What `adkeep run REPORTS ACTIONS` does, with Polars and LightGBM: one good setting, tuned for speed, and no store."""

import json
import sys

import numpy as np
from boosting import fit_both
from features import HORIZON, Panel, features

EPSILON = 10
SETTING = {"learning_rate": 0.1, "num_leaves": 12, "min_data_in_leaf": 50, "feature_fraction": 0.3}

panel = Panel(*sys.argv[1:])
eligible, open_ended, before, after = panel.windows(EPSILON)
day, last = np.arange(panel.shape[1]), panel.shape[1] - 1
rows = eligible & ((open_ended & (day + HORIZON <= last)) | (day == last))
_, x = features(panel, EPSILON, rows)
unit, day = np.nonzero(rows)
before, after, spending, today = before[rows], after[rows], panel.cost[rows] > 0, day == last

risk, loss, _ = fit_both(*(part[~today] for part in (x, before, after, day, spending)), EPSILON, [SETTING], patience=15)
churn_risk, at_risk = risk.predict(x[today]), loss.predict(x[today]) * before[today]
calls = [
    {"unit_id": panel.units["unit_id"][int(unit[today][row])], "churn_risk": churn_risk[row], "spend_at_risk": at_risk[row]}
    for row in np.argsort(-at_risk * spending[today])[:15]
]
print(json.dumps({"scored": len(at_risk), "still_spending": int(spending[today].sum()), "call_list": calls}))
