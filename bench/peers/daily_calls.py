"""The call list's forecasts in NumPy: the features of lib/calls/model, its networks and its priority.

Arrays are [advertiser, ago], newest day first. The market's series is given, and the benchmark's store has no signals.
"""

import numpy as np
from daily_features import F

DAYS = 91
WEEK, MONTH, ALL = (0, 7), (0, 28), (0, DAYS)
AGO = np.arange(DAYS)


def summarize_units(own, actions, as_of, weight, firsts):
    """What each advertiser did to its units in the last month. A unit counts by its share of the spend."""
    spend = weight * own.cost[:, :28].sum(1)
    total = np.add.reduceat(spend, firsts)
    share = lambda by_unit: np.add.reduceat(spend * by_unit, firsts) / total
    recent = np.flatnonzero(actions["day"] > as_of - 28)
    unit, day, kind, old, new, stops = (
        actions[name][recent] for name in ("unit", "day", "kind", "oldValue", "newValue", "isStop")
    )
    on_unit = np.flatnonzero(kind >= 10)
    on_unit = on_unit[actions["at"][recent[on_unit]].argsort()]
    paused = np.zeros(len(spend))
    paused[unit[on_unit]] = stops[on_unit]
    summary = {"units paused": share(paused), "units dark": share(~own.active[:, 0])}
    change = np.nan_to_num(np.log(new / old).clip(-2, 2))
    is_cut = (change < 0) | (stops > 0)
    parts = {"budget change": change * (kind >= 8), "bid change": change * (kind < 8), "cuts": is_cut, "raises": ~is_cut}
    for span, days in (("week", 7), ("month", 28)):
        counted = (kind < 10) & (day > as_of - days)
        for name, values in parts.items():
            summary[f"{name}, last {span}"] = share(np.bincount(unit, values * counted, len(spend)))
    return summary


def compute_features(daily, market, baseline, date):
    prefix = lambda values: np.concatenate([np.zeros_like(values[..., :1]), values.cumsum(-1)], -1)
    cost = daily["cost"]
    is_active = cost > 0
    sums = {name: prefix(values) for name, values in {**daily, "active": is_active.astype(float)}.items()}
    typical = {name: prefix(np.array(values)) for name, values in market["index"].items()}
    mean = lambda of, span: (of[..., span[1]] - of[..., span[0]]) / (span[1] - span[0])
    change = lambda of, span, base: mean(of, span) / mean(of, base)
    beyond = lambda span, base, name="cost": change(sums[name], span, base) / change(typical[name], span, base)

    idle, age = is_active.argmax(1), DAYS - is_active[:, ::-1].argmax(1)
    inside = (AGO >= idle[:, None]) & (AGO < age[:, None])
    gaps = (AGO - np.maximum.accumulate(np.where(is_active, AGO, -1), 1)) * inside
    has_break = gaps.any(1)
    adjusted = cost[:, :28] / np.array(market["index"]["cost"][:28])
    spans = [(0, 1), (0, 3), WEEK, (0, 14), ALL, (3, 7), (7, 14), (14, 21), (21, 28), (28, 56), (56, DAYS)]
    features = {f"spend, days {span[0]} to {span[1]}": beyond(span, MONTH) for span in spans}
    for span in ((0, 3), WEEK, (0, 14), MONTH, (28, DAYS)):
        features[f"active, days {span[0]} to {span[1]}"] = mean(sums["active"], span)
    for name in ("clicks", "conversions", "revenue"):
        for label, span, base in (("week", WEEK, ALL), ("fortnight", (0, 14), (14, DAYS))):
            features[f"{name} per cost, last {label}"] = beyond(span, base, name) / beyond(span, base)
    features |= {
        "spend, last day against its week": beyond((0, 1), WEEK),
        "spend, last 3 days against a week before": beyond((0, 3), (7, 10)),
        "spend, last week against the week before": beyond(WEEK, (7, 14)),
        "spend, last week against the long run": beyond(WEEK, ALL),
        "size against the market": baseline / market["medianBaseline"],
        "recent size against the market": beyond((0, 3), MONTH) * baseline / market["medianBaseline"],
        "active since its start": sums["active"][:, -1] / age,
        "days idle": idle,
        "days idle against its longest break": idle / (1 + gaps.max(1)),
        "breaks a day": (gaps == 1).sum(1) / age,
        "unbroken run": (np.where(has_break, (gaps > 0).argmax(1), age) - idle) / 28,
        "age": age / DAYS,
        "variation": (adjusted**2).mean(1) / adjusted.mean(1) ** 2,
        "day of the month, if slowing": np.where(beyond((0, 2), MONTH) < 0.5, date, np.nan),
        "month to date against last month": date * beyond((0, date), (date, date + 30)) / 30,
        "last month's end against its start": beyond((date, date + 4), (date + 4, date + 30)),
        "live units": mean(sums["liveUnits"], MONTH) / mean(sums["active"], MONTH),
        "live units, last day": beyond((0, 1), MONTH, "liveUnits"),
        "live units, last week": beyond(WEEK, MONTH, "liveUnits"),
    }
    moves = {days: market["recentMove"] * change(typical["cost"], (0, days), WEEK) for days in (1, 3, 7, 14)}
    paces = np.stack([mean(sums["cost"], (0, days)) / move for days, move in moves.items()], 1)
    return features, paces


def run_network(member, scaled, levels):
    """The last row of a layer's weights is its bias."""
    dense = lambda values, name: values @ member[name][:-1] + member[name][-1]
    corrections = dense(np.maximum(dense(scaled, "hidden"), 0), "corrections")
    trust = 1 / (1 + np.exp(-corrections[:, :4]))
    return dense(np.hstack([trust, trust * levels, corrections[:, 4:]]), "rule")


def forecast(own, actions, firsts, as_of, model, members, market):
    """Returns the columns of `call_scores` for each advertiser, and whether it spent recently enough to be scored."""
    horizon, baseline_days = model["settings"]["horizon"], model["settings"]["baselineDays"]
    weight = ((own.end.astype(F) - as_of) / horizon).clip(0, 1)
    grids = {name: own.grids[name] for name in ("cost", "clicks", "conversions", "revenue")} | {"liveUnits": own.active}
    daily = {name: np.add.reduceat(grid[:, :DAYS] * weight[:, None], firsts).astype(float) for name, grid in grids.items()}
    baseline = horizon * daily["cost"][:, :baseline_days].mean(1)
    features, paces = compute_features(daily, market, baseline, np.datetime64(as_of, "D").item().day)
    features |= summarize_units(own, actions, as_of, weight, firsts)

    def scale(name, values, ranks, missing):
        feature = features[name].astype(F)
        return np.where(np.isnan(feature), missing, np.interp(feature, values, ranks))

    scaled = np.stack([scale(**column) for column in model["inputs"]], 1).astype(F)
    levels = horizon * paces / baseline[:, None]
    levels = np.where(np.isfinite(levels), levels.clip(0, 1.3), 1).astype(F)
    logits = np.mean([run_network(member, scaled, levels) for member in members], 0)
    risk, lost_share = (
        1 / (1 + np.exp(-line["slope"] * logits[:, column] - line["offset"]))
        for column, line in enumerate(model["calibration"][name] for name in ("risk", "lostShare"))
    )
    risk = risk * (baseline > 0)
    loss = np.minimum(risk, lost_share) * baseline * min(1, market["recentMove"])
    columns = {"fall_risk": risk.round(4), "loss_at_risk": loss.round(2), "priority": loss * risk**1.75}
    columns |= {"baseline": baseline.round(2), "still_spending": daily["cost"][:, 0] > 0}
    return columns, np.add.reduceat(own.active[:, :7].sum(1), firsts) > 0
