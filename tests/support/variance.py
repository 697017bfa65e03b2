"""The budget-variance task's rules in Decimal, written without the product, and data that tries their edges."""

import random
from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal

ZERO = Decimal(0)
FIGURES = ["budget_amount", "actual_amount", "variance_amount", "variance_pct"]


def report(budget_rows, actual_rows):
    """From rows of (department, category, amount): both tables, each review item's reason, and the top overrun."""
    budget, actual = _summed(budget_rows), _summed(actual_rows)
    items, reasons, departments = [["department", "category", *FIGURES, "flag"]], {}, defaultdict(list)
    overruns = {}
    for key in sorted(budget.keys() | actual.keys()):
        planned, spent = budget.get(key, ZERO), actual.get(key, ZERO)
        review = abs(spent - planned) * 10 > abs(planned)
        items.append([*key, *_figures(planned, spent), "review" if review else "ok"])
        departments[key[0]].append((planned, spent, review))
        overruns[" ".join(key)] = spent - planned
        if review:
            reasons[" ".join(key)] = _reason(budget.get(key), actual.get(key))
    rollup = [["department", *FIGURES, "review_item_count", "rollup_flag"]]
    for department, rows in departments.items():
        planned, spent, reviews = map(sum, zip(*rows, strict=True))
        rollup.append([department, *_figures(planned, spent), str(reviews), "review" if reviews else "ok"])
    return items, rollup, reasons, max(overruns, key=overruns.get)


def _summed(rows):
    totals = defaultdict(Decimal)
    for department, category, amount in rows:
        totals[department, category] += Decimal(amount)
    return dict(totals)


def _figures(planned, spent):
    percent = _cents((spent - planned) * 100 / planned) if planned else "N/A" if spent else "0.00"
    return [_cents(planned), _cents(spent), _cents(spent - planned), percent]


def _cents(value):
    return str(value.quantize(Decimal("0.01"), ROUND_HALF_UP) + 0)  # Adding 0 turns -0.00 into 0.00.


def _reason(planned, spent):
    if planned is None:
        return "unplanned_actual"
    if spent is None:
        return "missing_actual"
    return "zero_budget_actual" if not planned else "overrun_pct" if spent > planned else "underrun_pct"


def generate(seed):
    """Rows for budget.csv and actuals.csv. Odd seeds have every edge; even ones lack some, as a real month does."""
    chance = random.Random(seed)

    def money():
        return Decimal(chance.randrange(1, 9_000_000)) / 100

    def off_by(percent):
        planned = Decimal(chance.randrange(1, 400) * 200)
        return [planned], [planned + planned * Decimal(percent) / 100]

    cases = [
        *(off_by(percent) for percent in ("10", "-10", "10.004", "-10.004", "1.005", "-2.125", "0.145", "-0.001", "0")),
        *(([money()], []), ([], [money()]), ([ZERO], [money()]), ([ZERO], [ZERO]), ([ZERO], []), ([], [ZERO])),
        *(([money()], [ZERO]), ([money()], [-money()]), ([money(), money()], [money(), money(), money()])),
        ([money() + Decimal("0.005")], [money()]),
        ([Decimal("70.35")] * 2, [Decimal("154.77")]),
    ]
    cases = (cases if seed % 2 else chance.sample(cases, 6)) + [([money()], [money()]) for _ in range(5)]
    departments = ["Fleet", "Fleet Hire", "Parks & Trees", "Roads, North", "Youth"]
    keys = chance.sample([(name, f"Line {letter}") for name in departments for letter in "ABCDEFGHIJ"], len(cases))
    keyed = [*zip(keys, cases, strict=True), (("Unfunded", "Line A"), ([ZERO], [money()]))]
    sides = [[(*key, f"{amount:f}") for key, case in keyed for amount in case[side]] for side in (0, 1)]
    return [chance.sample(rows, len(rows)) for rows in sides]
