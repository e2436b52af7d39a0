"""The sentences of lib/churn/explain/reasons.ts in Polars. Each is built only for the units that it applies to."""

import numpy as np
import polars as pl
from daily_features import TERMS, WINDOW

PRICES = np.array([top == 2 and bottom is not None for top, bottom in TERMS])
TOPS, BOTTOMS = np.array([(top, 7 if bottom is None else bottom) for top, bottom in TERMS]).T


def figure(values):
    small = pl.Series(values, dtype=pl.Float64).round_sig_figs(3).cast(pl.String).str.strip_suffix(".0")
    large = np.flatnonzero(values >= 1000)
    return small.scatter(large, [f"{value:,.0f}" for value in values[large].tolist()]) if len(large) else small


whole = lambda values: np.floor(values + 0.5).astype(np.int64)
plural = lambda counts: pl.Series(["s", ""]).gather((counts == 1).astype(np.uint32))


def reasons(own, replayed, spenders, day_weights, harms, departures, intent, at_risk, model, words):
    """A list of at most three for each unit."""
    said, units = [], np.arange(len(harms))

    def say(applies, template, parts=lambda rows: ()):
        rows = np.flatnonzero(applies)
        columns = [pl.lit(pl.Series(part)) for part in parts(rows)]
        if len(rows):
            said.append(
                pl.DataFrame({"row": rows}).with_columns(
                    text=pl.format(template, *columns) if columns else pl.lit(template)
                )
            )

    say(own.ending, "it has a planned end, which is not churn")
    say(replayed.paused[0] == 1, "paused by its advertiser")
    say(own.idle > 0, "no spend for {} day{}", lambda rows: (own.idle[rows], plural(own.idle[rows])))

    found, ones = model["intent"]["found"], np.ones((1, len(units)))
    worse = (departures > 0) == PRICES
    worse[:, 2] |= found & (intent[:, 2] < 0)
    harms = np.where(worse & (harms > 0.05), harms, 0)
    recent, usual = np.vstack([(own.days * day_weights).sum(1), ones]), np.vstack([own.usual, ones])
    names, nothing = (
        pl.Series([name for name, _ in words]),
        pl.Series(["", "", "", "", "", "", "", "", "", "clicks", "impressions", "conversions"]),
    )
    aims = pl.Series([""] + [f"; this advertiser is sensitive to {aim}" for _, aim in words])
    allowed, spend_named = np.ones(len(units), bool), np.zeros(len(units), bool)
    for _ in range(2):
        column = harms.argmax(1)
        allowed &= harms[units, column] > 0
        harms[units, column] = 0
        is_rate = np.isin(column, (7, 8, 13, 14))
        scale = np.where(column == 10, 1000, np.where(is_rate, 100, 1))
        value = lambda of: np.where(
            of[BOTTOMS[column], units] > 0, scale * of[TOPS[column], units] / of[BOTTOMS[column], units], 0
        )
        now, before, departure = value(recent), value(usual), departures[units, column]
        aim = (column + 1) * (
            found & (column != 2) & (intent[units, column] / np.array(model["meanIntent"])[column] >= 1.25)
        )
        none = allowed & (now == 0) & (departure > 0)
        moved = allowed & ~none & ((now / before - 1) * np.sign(departure) >= 0.02)
        say(
            none,
            "no {} lately, so its {} is up{}",
            lambda rows: (nothing.gather(column[rows]), names.gather(column[rows]), aims.gather(aim[rows])),
        )

        def change(rows):
            sign = pl.Series(["", "%"]).gather(is_rate[rows].astype(np.uint32))
            way = pl.Series(["down", "up"]).gather((now > before)[rows].astype(np.uint32))
            percent = whole(100 * abs(now[rows] / before[rows] - 1))
            return (
                names.gather(column[rows]),
                way,
                percent,
                figure(now[rows]),
                sign,
                figure(before[rows]),
                sign,
                aims.gather(aim[rows]),
            )

        say(moved, "{} {} {}% on its usual ({}{} against {}{}){}", change)
        spend_named |= moved & (column == 2) & (now < before)
        allowed = none | moved

    budget, latest, epsilon = (
        np.exp(replayed.budget_changes.sum(0)),
        own.exact[units, own.idle],
        model["settings"]["epsilon"],
    )
    active, now, before = own.active[:, :WINDOW].sum(1), spenders[units, own.idle], spenders[units, own.idle + 7]
    say(budget < 0.8, "budget cut by {}% in 10 days", lambda rows: [whole(100 * (1 - budget[rows]))])
    say(
        (latest < 0.6 * usual[2]) & ~spend_named,
        "spent {} on its last day with spend, against a usual {}",
        lambda rows: (figure(latest[rows]), figure(usual[2, rows])),
    )
    say(active <= WINDOW / 2, "spent on only {} of the last 10 days", lambda rows: [active[rows]])
    say(
        own.total < 3 * epsilon,
        f"spent only {{}} in 10 days, and {epsilon} counts as none",
        lambda rows: [figure(own.total[rows])],
    )
    say(
        now <= before / 2,
        "its advertiser has {} unit{} spending, down from {} a week before",
        lambda rows: (whole(now[rows]), plural(now[rows]), whole(before[rows])),
    )
    silent = np.bincount(pl.concat(said)["row"].to_numpy(), minlength=len(units)) == 0
    say(
        silent,
        "no warning sign; units like it lose about {}% of their spend to ordinary swings",
        lambda rows: [whole(100 * at_risk[rows] / own.total[rows])],
    )
    return pl.concat(said).group_by("row").agg(pl.col("text").head(3)).sort("row")["text"]
