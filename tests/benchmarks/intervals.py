"""How often 95% intervals cover the truth, in seeded simulations."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from simulation import draw_case, simulate
from sklearn.linear_model import LinearRegression, LogisticRegression
from timing import row, table

import geom_ice as gi

N_ROWS, GRID = 200, [-1.0, 0.0, 1.0]
N_SAMPLES, N_BINS = 600, 20_000
N_CASES, N_CASE_SAMPLES = 90, 200


def refits():
    """The band of a PDP at three points. Bands of 10 and 20 refits use the first of the 50."""
    table("Coverage of bands from refits", "model", "10 refits", "20 refits", "50 refits")
    for name, estimator, mean in [
        ("least squares", LinearRegression(), lambda margin: margin),
        ("logit", LogisticRegression(C=np.inf, solver="newton-cholesky"), expit),
    ]:
        random = np.random.default_rng(0)
        hits = {10: [], 20: [], 50: []}
        for seed in range(N_SAMPLES):
            data = pd.DataFrame(random.normal(size=(N_ROWS, 2)))
            means = mean(0.8 * data[0] - 0.5 * data[1])
            is_linear = name == "least squares"
            y = random.normal(means) if is_linear else random.binomial(1, means)
            truth = [mean(0.8 * x - 0.5 * data[1]).mean() for x in GRID]
            fits = gi.bootstrap(estimator, data.to_numpy(), y, 50, random_state=seed)
            for count, covered in hits.items():
                model = type(fits)(fits[:count], fits.original)
                band = gi.pdp(model, data, 0, grid=GRID, se=True).to_frame()
                covered.append((band.lower <= truth) & (truth <= band.upper))
        row(name, *(f"{np.mean(covered):.1%}" for covered in hits.values()))


def targets(random):
    """For each kind of target: the rows in a bin, its true mean, and a way to draw its columns."""

    def sizes(n):
        return random.lognormal(0, 1, n)

    def costs(n, unit=1):
        return {"y": unit * 1000 * sizes(n) * (random.random(n) < 0.1)}

    def counts(exposure, rate, spread=None):
        risk = 1 if spread is None else random.gamma(1 / spread, spread, len(exposure))
        return {"y": random.poisson(rate * exposure * risk), "e": exposure}

    mean_cost = 100 * np.exp(0.5)
    return {
        "costs, zero in nine rows of ten": (30, mean_cost, costs),
        "the same, in thousands": (30, mean_cost / 1000, lambda n: costs(n, 1 / 1000)),
        "the same, 300 rows": (300, mean_cost, costs),
        "costs per unit of exposure": (30, mean_cost, lambda n: costs(n) | {"e": np.ones(n)}),
        "a rare target coded 1 and 2": (30, 1.03, lambda n: {"y": 1 + (random.random(n) < 0.03)}),
        "counts, one row": (1, 0.04, lambda n: counts(np.full(n, 1000), 0.04)),
        "counts, two rows": (2, 0.01, lambda n: counts(np.full(n, 100), 0.01)),
        "counts, ten very unequal exposures": (10, 0.1, lambda n: counts(10 * sizes(n) ** 2, 0.1)),
        "the same, overdispersed": (10, 0.1, lambda n: counts(10 * sizes(n) ** 2, 0.1, 0.25)),
        "counts without exposure": (20, 0.3, lambda n: {"y": random.poisson(0.3, n)}),
        "a log-normal target": (30, np.exp(0.5), lambda n: {"y": sizes(n)}),
    }


def observed_means():
    table("Coverage of the intervals of observed means", "target", "rows in a bin", "coverage")
    for name, (size, truth, draw) in targets(np.random.default_rng(0)).items():
        hits = []
        for _ in range(N_BINS // 1000):  # a feature has at most 1,000 levels
            data = pd.DataFrame(draw(1000 * size)).assign(bin=np.arange(1000).repeat(size))
            per = {"per": "e"} if "e" in data else {}
            result = gi.observed_mean(data, "bin", observed="y", se=True, categorical=True, **per)
            frame = result.to_frame()
            hits.append((frame.lower <= truth) & (truth <= frame.upper))
        row(name, size, f"{np.mean(hits):.1%}")


def random_cases():
    """Cases from the product of the settings, each refused or simulated."""
    table("Coverage in random cases", "case", "coverage", "within its limits")
    cases = {seed: draw_case(seed) for seed in range(N_CASES)}
    simulated = {seed: case for seed, case in cases.items() if not case.is_refused}
    jobs = (delayed(simulate)(case, N_CASE_SAMPLES, seed) for seed, case in simulated.items())
    results = Parallel(-1, return_as="generator")(jobs)
    for case, (covered, is_within) in zip(simulated.values(), results, strict=True):
        row(case, f"{covered:.1%}", "yes" if is_within else "NO")


def coverage():
    observed_means()
    refits()
    random_cases()
