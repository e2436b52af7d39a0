"""Churn features for gradient boosting, as an experienced engineer would make them.

Everything is a [unit, day] array, and a value on a day uses only what was known when that day ended.
"""

import numpy as np
import polars as pl

WINDOW = HORIZON = 10
MEASURES = ["cost", "impressions", "clicks", "conversions", "revenue", "carts", "favorites", "gmv"]
RATIOS = {
    "ctr": ("clicks", "impressions"),
    "cvr": ("conversions", "clicks"),
    "cpc": ("cost", "clicks"),
    "cpm": ("cost", "impressions"),
    "roi": ("revenue", "cost"),
    "cart_rate": ("carts", "clicks"),
    "favorite_rate": ("favorites", "clicks"),
}


def shift(values, days, fill=0):
    """Each day gets the value of `days` earlier, or of a later day when that is negative."""
    moved = np.full_like(values, fill)
    if days > 0:
        moved[:, days:] = values[:, :-days]
    else:
        moved[:, : days or None] = values[:, -days:]
    return moved


def trailing(values, *spans):
    """The sums over the last so many days."""
    total = values.cumsum(1, dtype=np.float64)
    return [(total - shift(total, span)).astype(np.float32) for span in spans]


def last_day(happened):
    """The latest day on which it happened, or -1."""
    return np.maximum.accumulate(np.where(happened, np.arange(happened.shape[1], dtype=np.int32), -1), 1)


def days_since(happened):
    last = last_day(happened)
    return np.where(last < 0, np.nan, np.arange(happened.shape[1]) - last).astype(np.float32)


def over(top, bottom):
    return np.divide(top, bottom, out=np.full(top.shape, np.nan, np.float32), where=bottom != 0)


def day_number(column):
    return pl.col(column).cast(pl.String).str.slice(0, 10).str.to_date("%Y-%m-%d").cast(pl.Int32)


class Panel:
    def __init__(self, reports_path, actions_path=None, signals=()):
        text = {"unit_id": pl.String, "advertiser_id": pl.String}
        reports = pl.read_csv(reports_path, schema_overrides=text | dict.fromkeys([*MEASURES, *signals], pl.Float64))
        self.first = reports.select(day_number("date").min()).item()
        self.units = reports.unique("unit_id", keep="last").sort("unit_id").with_row_index("unit")
        reports = self.locate(reports, "date")
        self.shape = (len(self.units), reports["day"].max() + 1)
        self.advertiser = self.units["advertiser_id"].rank("dense").to_numpy().astype(np.int32) - 1
        self.actions = actions_path and self.locate(pl.read_csv(actions_path, schema_overrides=text), "time")

        # A restatement is kept as its change to the earlier version, by how many days late it came.
        measures = [name for name in MEASURES if name in reports.columns]
        lag = day_number("reported_at") - day_number("date") if "reported_at" in reports.columns else pl.lit(0)
        reports = reports.with_columns(lag=lag).sort("unit", "day", "lag")
        changes = reports.with_columns(pl.col(measures) - pl.col(measures).shift(1).fill_null(0) * (pl.col("lag") > 0))
        self.changes = {name: {} for name in measures}
        for (lag,), rows in changes.group_by("lag"):
            for name in measures:
                if rows[name].abs().sum() > 0:
                    self.changes[name][lag] = self.grid(rows, rows[name].fill_null(0).to_numpy())
        self.cost = sum(self.changes["cost"].values())
        self.signals = {name: reports.filter(pl.col("lag") == 0, pl.col(name).is_not_null()) for name in signals}

    def locate(self, rows, column):
        day = day_number(column) - self.first
        return rows.join(self.units.select("unit_id", "unit"), on="unit_id").with_columns(day=day)

    def grid(self, rows, values=None):
        cells = rows["unit"].to_numpy().astype(np.int64) * self.shape[1] + rows["day"].to_numpy()
        return np.bincount(cells, values, np.prod(self.shape)).reshape(self.shape).astype(np.float32)

    def known(self, measure, spans):
        """The totals of the last so many days, with only the restatements that had come by then."""
        totals = {span: np.zeros(self.shape, np.float32) for span in spans}
        for lag, change in self.changes[measure].items():
            reached = [span for span in spans if span > lag]
            for span, part in zip(reached, trailing(shift(change, lag), *(span - lag for span in reached))):
                totals[span] += part
        return totals

    def by_advertiser(self, values):
        order = np.argsort(self.advertiser, kind="stable")
        starts = np.flatnonzero(np.diff(self.advertiser[order], prepend=-1))
        return np.add.reduceat(values[order].astype(np.float32), starts)[self.advertiser]

    def windows(self, epsilon):
        """Which windows are eligible, which have no planned end in sight, and each one's spend before and after."""
        [window_cost] = trailing(self.cost, WINDOW)
        eligible = (window_cost > epsilon + 1e-6) & (np.arange(self.shape[1]) >= WINDOW - 1)
        open_ended = np.ones(self.shape, bool)
        if "end_date" in self.units.columns:
            end = self.units.select(day_number("end_date").fill_null(10**6)).to_numpy() - self.first
            open_ended = end > np.arange(self.shape[1]) + HORIZON
        return eligible, open_ended, window_cost, shift(window_cost, -HORIZON)


def spend_features(panel, epsilon):
    cost, spans = panel.cost, (1, 2, 3, 5, 10, 20, 30, 90)
    sums = dict(zip(spans, trailing(cost, *spans)))
    active = dict(zip(spans, trailing(cost > 0, *spans)))
    age = (cost.cumsum(1) > 0).cumsum(1).astype(np.float32)
    yield from {"age": age, "days_idle": days_since(cost > 0), "days_since_gap": days_since(cost == 0)}.items()
    for span in spans:
        yield f"cost_{span}", sums[span]
    for span in (3, 5, 10, 30, 90):
        yield f"active_share_{span}", over(active[span], np.minimum(age, span))
    for short, long in ((1, 3), (1, 10), (2, 10), (3, 10), (5, 10), (10, 20), (3, 30), (10, 30), (10, 90)):
        yield f"cost_trend_{short}_{long}", over(sums[short], sums[long]) * np.minimum(age, long) / short
    yield "cost_yesterday", shift(cost, 1)
    yield "cost_on_last_week", over(cost, shift(cost, 7))
    yield "cost_per_active_day", over(sums[90], active[90])
    yield "cost_spread", over(trailing(cost**2, WINDOW)[0], sums[10] ** 2)
    yield "comebacks", trailing((cost > 0) & (shift(cost, 1) == 0), 90)[0]
    yield "share_of_dry_windows", over(trailing((sums[10] <= epsilon) & (age > 0), 90)[0], np.minimum(age, 90))
    yield "weekday", np.broadcast_to(np.arange(cost.shape[1]) % 7, cost.shape)
    if "category" in panel.units.columns:
        yield "category", np.broadcast_to(panel.units["category"].rank("dense").to_numpy()[:, None], cost.shape)


def advertiser_features(panel):
    """With a single advertiser, these describe the whole market."""
    cost, spending = panel.by_advertiser(panel.cost), panel.by_advertiser(panel.cost > 0)
    (cost_3, cost_10, cost_30), (spending_3, spending_10, spending_30) = (
        trailing(x, 3, 10, 30) for x in (cost, spending)
    )
    yield from {
        "advertiser_cost_10": cost_10,
        "advertiser_share": over(trailing(panel.cost, 10)[0], cost_10),
        "advertiser_cost_trend_1_10": over(cost, cost_10),
        "advertiser_cost_trend_3_30": over(cost_3, cost_30),
        "advertiser_units": spending,
        "advertiser_units_lost_1": shift(spending, 1) - spending,
        "advertiser_units_lost_5": shift(spending, 5) - spending,
        "advertiser_units_trend_1_10": over(spending, spending_10),
        "advertiser_units_trend_3_30": over(spending_3, spending_30),
    }.items()


def result_features(panel):
    """Each indicator's level, and its recent values over the unit's usual one, which leaves out the last five days."""
    spans = (1, 3, 5, 10, 35)
    totals = {name: panel.known(name, spans) for name in panel.changes}
    totals["days"] = dict(zip(spans, trailing(panel.cost > 0, *spans)))
    for name, (top, bottom) in ({name: (name, "days") for name in panel.changes} | RATIOS).items():
        if top not in totals or bottom not in totals:
            continue
        top, bottom = totals[top], totals[bottom]
        usual = over(top[35] - top[5], bottom[35] - bottom[5])
        yield f"{name}_level", over(top[10], bottom[10])
        for span in (1, 3, 5, 10):
            # Add-one smoothing keeps a few conversions from making extreme ratios.
            yield f"{name}_{span}_on_usual", over(top[span] + 1, usual * bottom[span] + 1)
        shop = [panel.by_advertiser(total[span]) for total in (top, bottom) for span in (5, 35)]
        yield f"advertiser_{name}_on_usual", over(over(shop[0], shop[2]), over(shop[1], shop[3]))


def action_features(panel):
    actions = panel.actions.filter(pl.col("day").is_between(0, panel.shape[1] - 1)).sort("time")
    target, verb, up = pl.col("target"), pl.col("action"), pl.col("new_value") > pl.col("old_value")
    kinds = {"pause": verb == "pause", "resume": verb == "resume"}
    for name in ("tag", "position", "budget"):
        kinds |= {f"{name}_up": (target == name) & up, f"{name}_down": (target == name) & ~up}
    for name in ("tag", "position"):
        kinds |= {f"{name}_{what}": (target == name) & (verb == what) for what in ("add", "delete")}
    counts = {name: panel.grid(actions.filter(which)) for name, which in kinds.items()}
    everything = panel.grid(actions)
    [habit] = trailing(panel.by_advertiser(everything), 90)
    for name, count in (counts | {"actions": everything}).items():
        yield from zip((f"{name}_1", f"{name}_3", f"{name}_10"), trailing(count, 1, 3, 10))
        yield f"advertiser_{name}_mix", over(trailing(panel.by_advertiser(count), 90)[0], habit)
    yield "advertiser_actions_trend", over(trailing(panel.by_advertiser(everything), 3)[0], habit)
    yield "advertiser_pauses_5", trailing(panel.by_advertiser(counts["pause"]), 5)[0]
    yield "paused", last_day(counts["pause"] > 0) > last_day(counts["resume"] > 0)
    yield "days_since_action", days_since(everything > 0)
    yield "days_since_budget_cut", days_since(counts["budget_down"] > 0)

    budgets = actions.filter(target == "budget").unique(["unit", "day"], keep="last")
    changed = panel.grid(budgets, budgets["new_value"].to_numpy())
    budget = np.take_along_axis(changed, np.maximum(last_day(changed > 0), 0), 1)
    yield from {"budget": budget, "budget_used": over(panel.cost, budget)}.items()
    for span in (3, 10):
        yield f"budget_trend_{span}", over(budget, shift(budget, span))


def signal_features(panel):
    """Each signal's latest value, its means over three days and over the window, and the latest less that mean."""
    for name, rows in panel.signals.items():
        values, present = panel.grid(rows, rows[name].to_numpy()), panel.grid(rows)
        last = last_day(present > 0)
        latest = np.where(last < 0, np.nan, np.take_along_axis(values, np.maximum(last, 0), 1))
        recent, mean = map(over, trailing(values, 3, WINDOW), trailing(present, 3, WINDOW))
        yield from {name: latest, f"{name}_3": recent, f"{name}_10": mean, f"{name}_change": latest - mean}.items()


def features(panel, epsilon, rows):
    """The names, and the [window, feature] matrix for the windows that `rows` marks."""
    groups = [spend_features(panel, epsilon), advertiser_features(panel), result_features(panel), signal_features(panel)]
    if panel.actions is not None:
        groups.append(action_features(panel))
    columns = {name: values[rows].astype(np.float32) for group in groups for name, values in group}
    return list(columns), np.stack(list(columns.values())).T
