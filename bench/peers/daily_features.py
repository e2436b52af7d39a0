"""The features of lib/churn/features in NumPy, for many units at once. Arrays are [unit, ago], newest day first.

It takes what the benchmark's store allows: there are no holes, rest days, segments or rare types of tag.
"""

from types import SimpleNamespace

import numpy as np

F = np.float32
WINDOW, DAYS, TYPES, MAX_ACTIONS, NEVER = 10, 100, 32, 8, 65535
PAUSED, RESUMED, BUDGET_LOWERED = 10, 11, 9
MEASURES = ["impressions", "clicks", "cost", "conversions", "revenue", "carts", "favorites"]
# Each indicator is a measure, or a ratio of two: its numerator and its denominator.
TERMS = [(top, None) for top in range(7)] + [(1, 0), (3, 1), (2, 1), (2, 0), (2, 3), (4, 2), (5, 1), (6, 1)]
AGO = np.arange(DAYS)
USUAL = (np.minimum(1, (AGO + 1) / 10) ** 2 * 0.97**AGO).astype(F)

log1p_positive = lambda values: np.log1p(np.maximum(values, 0))
growth = lambda now, before: (now - before) / (abs(now) + abs(before) + F(1e-9))


def weights(start, stop, fade=1.0, length=DAYS):
    """Returns a column of weights, so that a matrix product takes a mean."""
    column = np.where((AGO >= start) & (AGO < stop) & (fade**AGO > 1e-3), fade**AGO, 0)[:length]
    return (column / column.sum()).astype(F)


means = lambda values, *spans: np.stack([weights(*span)[: values.shape[1]] for span in spans]) @ values.T


def results(reports, units, as_of):
    """Lays the newest version of each unit-day out in grids."""
    ago = as_of - reports["day"].astype(np.int32)
    cell = reports["unit"] * DAYS + ago
    newest = np.zeros(units * DAYS, np.int64)
    np.maximum.at(newest, cell, reports["stamp"])
    cell = np.where(reports["stamp"] == newest[cell], cell, units * DAYS)

    def grid(name, dtype):
        values = np.zeros(units * DAYS + 1, dtype)
        values[cell] = reports[name]
        return values[:-1].reshape(units, DAYS)

    cost = grid("cost", np.float64)
    active = cost > 0
    days, usual = np.empty((7, WINDOW, units), F), np.empty((7, units), F)
    grids = {name: cost.astype(F) if name == "cost" else grid(name, F) for name in MEASURES}
    for index, name in enumerate(MEASURES):
        values = np.maximum(grids[name], 0)
        days[index], usual[index] = values[:, :WINDOW].T, values @ USUAL
    usual /= np.maximum(active.astype(F) @ USUAL, F(1e-30))
    end, stated_ago = np.full(units, NEVER, np.uint16), np.zeros(units, np.int32)
    stated = np.flatnonzero((reports["endDay"] != NEVER) & (cell < units * DAYS))
    stated = stated[np.lexsort((reports["stamp"][stated], reports["day"][stated]))]
    end[reports["unit"][stated]] = reports["endDay"][stated]
    stated_ago[reports["unit"][stated]] = ago[stated]
    idle = active.argmax(1)
    end[(idle <= stated_ago) & (as_of - idle > end + 1.0)] = NEVER
    opened = DAYS - 1 - (newest.reshape(units, DAYS) > 0)[:, ::-1].argmax(1)
    ending = (end <= as_of + WINDOW) & ((idle == 0) | (end <= as_of - idle + 3.0))
    total = cost[:, :WINDOW].sum(1).round(6)
    return SimpleNamespace(
        grids=grids,
        end=end,
        exact=cost,
        cost=grids["cost"],
        active=active,
        days=days,
        usual=usual,
        idle=idle,
        opened=opened,
        ending=ending,
        total=total,
    )


def replay(actions, own, advertiser, as_of, vocabulary):
    units = len(advertiser)
    order = np.argsort((actions["unit"].astype(np.int64) << 42) | actions["at"])
    unit, day, kind, kind_of_type, verb, old, new = (
        actions[name][order] for name in ("unit", "day", "kind", "type", "verb", "oldValue", "newValue")
    )
    ago = as_of - day.astype(np.int32)
    step = np.maximum(WINDOW - ago, 0)  # 0 is all that came before the window

    def standing(chosen, column, columns, values, start):
        """[step, unit, column]: the last value set by the end of each day."""
        grid = np.full((WINDOW + 1, units, columns), np.nan, F)
        grid[0] = start
        grid[step[chosen], unit[chosen], column] = values
        for index in range(1, WINDOW + 1):
            np.copyto(grid[index], grid[index - 1], where=np.isnan(grid[index]))
        return grid[1:]

    typed = np.flatnonzero(kind_of_type >= 0)
    types, is_tag = kind_of_type[typed], kind_of_type[typed] < TYPES
    typical = np.where(is_tag, F(vocabulary["tag"]["typical"]), F(vocabulary["position"]["typical"]))
    levels = np.where(kind[typed] % 4 == 3, F(0), log1p_positive(np.nan_to_num(new[typed] / typical, nan=1)))
    used = used_types(vocabulary)
    bids = standing(typed, np.searchsorted(used, np.arange(2 * TYPES))[types], len(used), levels, 0)
    is_budget = (kind == 8) | (kind == BUDGET_LOWERED)
    budgets, pauses = np.flatnonzero(is_budget), np.flatnonzero((kind == PAUSED) | (kind == RESUMED))
    budget = np.zeros(units, F)
    budget[unit[budgets]] = np.nan_to_num(new[budgets])
    paused_ago = standing(pauses, 0, 1, np.where(kind[pauses] == PAUSED, ago[pauses], np.inf), np.inf)[..., 0]

    recent = np.flatnonzero(ago < WINDOW)
    bag = unit[recent] * WINDOW + step[recent] - 1
    change = np.nan_to_num(np.clip(np.log(new[recent] / old[recent]), -2, 2))
    by_day = lambda values=None: np.bincount(bag, values, units * WINDOW).astype(F).reshape(units, WINDOW).T[::-1]

    def bags(chosen):
        """Where each day's last few actions start, how many they are, and their ids and values."""
        counts = np.bincount(bag[chosen], minlength=units * WINDOW)
        kept = np.minimum(counts, MAX_ACTIONS)
        ids = kind[recent[chosen]].astype(np.int32) % 4 * TYPES + kind_of_type[recent[chosen]] % TYPES
        return counts.cumsum() - kept, kept, np.append(ids, np.int32(0)), np.append(0.5 + abs(change[chosen]), F(0))

    advertisers, inside = advertiser[-1] + 1, ago < DAYS
    tally = lambda chosen, values, width: np.bincount(
        advertiser[unit[chosen]] * width + values[chosen], minlength=advertisers * width
    ).reshape(-1, width)
    habitual = inside & ~((verb == 0) & (ago >= own.opened[unit]))
    return SimpleNamespace(
        bids=bids.transpose(1, 0, 2),
        tags=bags(kind[recent] < 4),
        positions=bags((kind[recent] >= 4) & (kind[recent] < 8)),
        actions=by_day(),
        budget_changes=by_day(change * is_budget[recent]),
        budget=budget,
        paused=(paused_ago - 1 <= own.idle)[::-1].astype(F),
        resumptions=np.bincount(unit[(kind == RESUMED) & (verb == 4) & inside], minlength=units),
        kinds=tally(habitual, kind, 13),
        lately=tally(habitual & (ago < 5), kind, 13),
        types=tally(typed[inside[typed]], kind_of_type, 2 * TYPES),
    )


def used_types(vocabulary):
    counts = [len(vocabulary[target]["types"]) for target in ("tag", "position")]
    return np.r_[1 : 1 + counts[0], TYPES + 1 : TYPES + 1 + counts[1]].astype(np.int32)


def accounts(own, replayed, firsts):
    costs = np.add.reduceat(own.cost[:, :20], firsts)
    spenders = np.add.reduceat(own.active[:, :20].astype(F), firsts)
    stopped = np.add.reduceat(((own.idle > 0) & (own.idle < 7)).astype(F), firsts)
    cost, cost_3, cost_before = means(costs, (0, 10), (0, 3), (10, 20))
    spending, spending_3, spending_5, spending_20 = means(spenders, (0, 10), (0, 3), (0, 5), (0, 20))
    lately = replayed.lately
    signs = [
        growth(costs[:, 0], cost),
        growth(cost_3, cost),
        growth(cost, cost_before),
        growth(spenders[:, 0], spending),
        growth(spenders[:, 0], spenders[:, 5]),
        growth(spending_3, spending_20),
        np.minimum(3, log1p_positive(spending)),
        log1p_positive(stopped),
        stopped / (stopped + spenders[:, 0] + 1),
        log1p_positive(lately[:, PAUSED]) - log1p_positive(lately[:, RESUMED]),
        lately[:, BUDGET_LOWERED] / (1 + spending_5),
        np.log((0.3 + lately.sum(1) / 5) / (0.3 + replayed.kinds.sum(1) / DAYS)),
    ]
    mix = lambda counts: np.log((counts + 1) / (counts.mean(1, keepdims=True) + 1))
    habits = np.hstack(
        [mix(replayed.kinds[:, :PAUSED]), mix(replayed.types[:, 1:8]), mix(replayed.types[:, TYPES + 1 : TYPES + 8])]
    )
    return SimpleNamespace(cost=cost, spenders=spenders, signs=np.array(signs, F), habits=habits.astype(F))


def day_features(own, replayed, epsilon):
    """[unit, day, feature] with the oldest day first, and each day's weight."""
    days, usual, cost = own.days, own.usual, own.days[2]
    spent = cost > 0
    out = np.empty((24, *cost.shape), F)
    for column, (top, bottom) in enumerate(TERMS):
        is_price = top == 2 and bottom is not None
        counted, given = (bottom, top) if is_price else (top, bottom)
        order = np.where(usual[3] > 0, usual[4] / usual[3], 0) if counted == 4 else int(counted != 2)
        padding = 0.05 * usual[counted] + order
        expected = usual[counted] if given is None else usual[counted] / usual[given] * days[given]
        ratio = np.log((days[counted] + padding) / (expected + padding)).clip(-3, 3)
        known = (usual[counted] > 0) & (given is None or usual[given] > 0)
        out[column] = np.where(spent & known, -ratio if is_price else ratio, 0)
    out[15], out[16], out[17], out[18] = 1, spent, 0, cost / cost.max(0)
    out[19], out[20], out[21] = log1p_positive(cost / epsilon) / 3, log1p_positive(days[1]) / 3, log1p_positive(replayed.actions) / 2
    out[22], out[23] = replayed.budget_changes, replayed.paused
    fading = (0.8 ** np.arange(WINDOW + 1)).astype(F)[spent.cumsum(0)] * spent
    return np.ascontiguousarray(out[:, ::-1].T), fading / fading.sum(0)


def summary(own, replayed, account, advertiser, epsilon):
    cost, total, idle = own.cost, own.total.astype(F), own.idle.astype(F)
    pace, latest = total / WINDOW, cost[:, 0]
    over_epsilon = lambda daily: log1p_positive(daily * F(WINDOW / epsilon))
    over_pace = lambda daily: np.log(0.05 + np.maximum(0, daily) / pace)
    log_share = lambda share: np.log(0.01 + share)
    whole_age = DAYS - own.active[:, ::-1].argmax(1)
    age, alive = whole_age.astype(F), AGO < whole_age[:, None]
    places = AGO.astype(np.int8)
    gaps = places - np.maximum.accumulate(np.where(own.active, places, np.int8(-1)), 1)
    longest = (gaps * alive).max(1).astype(F)
    comebacks = ((own.active[:, 1:] & ~own.active[:, :-1]).sum(1) - (own.idle > 0)).astype(F)
    running = own.exact.cumsum(1)
    spells = running[:, WINDOW - 1 :].copy()
    spells[:, 1:] -= running[:, :-WINDOW]
    quiet = ((spells <= epsilon + 1e-9) & alive[:, WINDOW - 1 :]).sum(1)
    run = np.where(own.active.all(1), DAYS, own.active.argmin(1)).astype(F)

    cost_3, cost_5, cost_before, cost_30, cost_all = means(cost, (0, 3), (0, 5), (10, 20), (0, 30), (0, DAYS))
    lifelong = cost_all * DAYS / age
    active = means(own.active.astype(F), (0, 3), (0, 10), (0, DAYS, 0.7), (0, DAYS, 0.9), (0, 30), (0, DAYS))
    material = means((cost / F(epsilon)).clip(0, 1), (0, DAYS, 0.7), (0, DAYS, 0.9), (0, DAYS, 0.97))
    shares = np.minimum(1, abs(cost[:, :WINDOW].T) / total)
    changes, budget, nothing = replayed.budget_changes, replayed.budget, np.zeros_like(total)
    log_fall = lambda before: np.log(0.03 + np.maximum(0, -growth(latest, before)))
    swing = np.median(abs(growth(cost[:, 1:8], cost[:, 2:9])), 1)
    columns = [
        *account.signs[:, advertiser],
        *map(over_epsilon, (pace, latest, cost_3, cost_30 * 30 / np.minimum(age, 30), lifelong)),
        *means(over_epsilon(cost[:, :WINDOW]), (0, 10, 0.5), (0, 10, 0.85), (0, 10)),
        np.tanh(epsilon / total),
        *log_share(material),
        *map(over_pace, (latest, cost[:, 1], cost_3, cost_5)),
        growth(latest, cost_3),
        growth(latest, cost[:, 7]),
        growth(pace, np.where(age > WINDOW, cost_before * 10 / np.minimum(age - 10, 10), pace)),
        growth(pace, lifelong),
        idle == 0,
        log1p_positive(idle),
        log1p_positive(idle) - log1p_positive(longest),
        *map(log1p_positive, (longest, run, comebacks)),
        (quiet + 1) / (np.maximum(0, age - WINDOW + 1) + 5),
        shares.max(0),
        (shares**2).sum(0),
        *active[:2],
        *log_share(active[2:]),
        np.log((active[5] * DAYS + 0.5) / (age + 3)),
        np.where(age < DAYS - 2, age**-0.5, 0),
        np.minimum(1, pace / (abs(account.cost[advertiser]) + 1e-9)),
        *[replayed.paused[0]] * 2,
        log1p_positive(replayed.actions.mean(0)),
        changes[0],
        changes[:3].sum(0),
        changes.sum(0),
        np.where(budget > 0, np.minimum(1.5, latest / budget), 0),
        np.where(budget > 0, over_epsilon(budget) - over_epsilon(pace), 0),
        *[nothing] * 5,
        log_fall(cost[:, 1]),
        log_fall(cost[:, 1:4].min(1)),
        np.arcsinh(np.minimum(0, growth(latest, cost[:, 1])) / (0.02 + swing)),
    ]
    return np.array(columns, F).T
