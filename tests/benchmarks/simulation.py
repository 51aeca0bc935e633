"""How often a 95% interval covers the truth, for a case drawn from the product of the settings."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from sklearn import linear_model

import geom_ice as gi

BANDS, BINNED = ["covariance", "refits", "clusters", "pool"], ["observed", "Kaplan-Meier"]
N_ROWS, N_REFITS, N_IMPUTATIONS, GRID = 300, 12, 4, [-0.8, 0.8]
NEWTON = {"solver": "newton-cholesky"}


class Family(NamedTuple):
    """A kind of target: its mean from a margin, its value from a quantile, and its two models."""

    mean: object
    quantile: object
    glm: object
    estimator: object


FAMILIES = {
    "normal": Family(
        lambda margin: 5 + margin,
        stats.norm.ppf,
        sm.families.Gaussian(),
        linear_model.LinearRegression(),
    ),
    "binary": Family(
        expit,
        lambda u, mean: 1 * (u < mean),
        sm.families.Binomial(),
        linear_model.LogisticRegression(C=np.inf, **NEWTON),
    ),
    "count": Family(
        np.exp,
        stats.poisson.ppf,
        sm.families.Poisson(),
        linear_model.PoissonRegressor(alpha=0, **NEWTON),
    ),
    "amount": Family(
        np.exp,
        lambda u, mean: stats.gamma.ppf(u, 3, scale=mean / 3),
        sm.families.Gamma(sm.families.links.Log()),
        linear_model.GammaRegressor(alpha=0, **NEWTON),
    ),
}


class Case(NamedTuple):
    source: str
    target: str
    size: int  # the clusters, or the rows in a bin
    settings: frozenset

    def __str__(self):
        size = f" of {self.size}" if self.source in ("clusters", *BINNED) else ""
        return f"{self.source}{size}, {self.target}: {', '.join(sorted(self.settings)) or 'plain'}"

    @property
    def is_refused(self):
        """Observed means move no feature, and classes and survival have no exposure."""
        has_no_rate = self.target in ("binary", "censored", "late entry")
        is_moved = self.source in BINNED and self.settings & {"center", "ratio", "at"}
        return bool(is_moved or (has_no_rate and "per" in self.settings))

    @property
    def limits(self):
        """Intervals that are exact for counts, or allow for one more event, may cover more."""
        is_discrete = self.source == "observed" and self.target in ("count", "costs")
        is_long_tailed = self.target in ("log-normal", "costs", "overdispersed")
        return 0.90 if is_long_tailed else 0.92, 1 if is_discrete else 0.98


def draw_case(seed):
    random = np.random.default_rng(seed)
    source = str(random.choice(BANDS + BINNED))
    targets = {
        "observed": [*FAMILIES, "log-normal", "costs", "overdispersed", "trials"],
        "Kaplan-Meier": ["censored", "late entry"],
    }.get(source, list(FAMILIES))
    target = str(random.choice(targets))
    moved = 0.04 if source in BINNED else 0.3
    chances = dict.fromkeys(["weights", "sample", "by"], 0.4)
    chances |= dict.fromkeys(["center", "ratio", "at"], moved)
    chances["per"] = {"count": 0.6, "overdispersed": 0.6, "costs": 0.5, "trials": 1}.get(target, 0)
    chances["per"] += 0.05 * (target in ("binary", "censored"))
    settings = frozenset(name for name, chance in chances.items() if random.random() < chance)
    size = random.choice([6, 10, 20] if source == "clusters" else [30, 60, 200])
    return Case(source, target, int(size), settings)


def arguments(case, n_sampled):
    values = {"weights": "w", "per": "e", "by": "g", "at": {"z": 1.0}, "center": 0.0}
    values |= {"ratio": True, "sample": n_sampled}
    chosen = {name: values[name] for name in case.settings}
    return chosen | {"center": 0.0} if "ratio" in chosen else chosen


def design(random, n_rows):
    columns = {"x": random.normal(size=n_rows), "z": random.normal(size=n_rows), "const": 1.0}
    columns |= {"w": random.uniform(0.3, 2, n_rows), "e": random.uniform(0.5, 3, n_rows)}
    return pd.DataFrame(columns | {"g": random.integers(2, size=n_rows)})


def true_curves(case, data):
    """The PDP of the true model by a plain loop, for each group in turn."""
    weights = data.w ** ("weights" in case.settings) * data.e ** ("per" in case.settings)
    z = np.ones(len(data)) if "at" in case.settings else data.z
    curves = []
    for is_member in [data.g == 0, data.g == 1] if "by" in case.settings else [data.g >= 0]:
        means = [FAMILIES[case.target].mean(0.2 + 0.5 * x + 0.4 * z) for x in [0, *GRID]]
        anchor, *curve = np.average(means, axis=1, weights=weights * is_member)
        if "ratio" in case.settings:
            curves += list(curve / anchor)
        else:
            curves += list(curve - anchor * ("center" in case.settings))
    return np.array(curves)


def fitted(case, data, random):
    """Draw a target for the rows, and fit the model that has the case's kind of band."""
    family, inputs = FAMILIES[case.target], data[["const", "x", "z"]]
    exposure = data.e.to_numpy() if "per" in case.settings and case.target == "count" else None
    clusters = np.arange(len(data)) % case.size if case.source == "clusters" else None

    def draw(means):
        noise = random.normal(size=len(data))
        if clusters is not None:
            noise = 0.5 * random.normal(size=case.size)[clusters] + 0.75**0.5 * noise
        return family.quantile(stats.norm.cdf(noise), means * (1 if exposure is None else exposure))

    def glm(y, rows=slice(None)):
        given = {} if exposure is None else {"exposure": exposure[rows]}
        return sm.GLM(y[rows], inputs[rows], family.glm, **given).fit()

    y = draw(family.mean(0.2 + 0.5 * data.x + 0.4 * data.z).to_numpy())
    if case.source == "covariance":
        return glm(y)
    if case.source == "pool":  # a third of the targets are lost, and imputed from the posterior
        is_known = random.random(len(data)) > 1 / 3
        first = glm(y, is_known)
        draws = random.multivariate_normal(first.params, first.cov_params(), N_IMPUTATIONS)
        imputed = (draw(family.glm.link.inverse(inputs.to_numpy() @ each)) for each in draws)
        return gi.pool([glm(np.where(is_known, y, each)) for each in imputed])
    rates = y if exposure is None else y / exposure
    options = {"groups": clusters, "sample_weight": exposure, "random_state": random.integers(1e9)}
    return gi.bootstrap(family.estimator, data[["x", "z"]].to_numpy(), rates, N_REFITS, **options)


def band_hits(case, n_samples, random):
    data = design(random, N_ROWS)
    truth, settings = true_curves(case, data), arguments(case, n_sampled=60)
    if case.source in ("refits", "clusters"):
        settings["columns"] = ["x", "z"]
    for seed in range(n_samples):
        model = fitted(case, data, random)
        band = gi.pdp(
            model, data, "x", grid=GRID, se=True, random_state=seed, **settings
        ).to_frame()
        assert case.target != "binary" or band.lower.min() >= -1 or "ratio" in settings
        yield (band.lower <= truth) & (truth <= band.upper)


def observed_target(case, data, random):
    """Add a target whose mean differs between bins. Return that mean, and how to name it."""
    n, mean = len(data), 0.3 + 0.1 * (data.bin % 5).to_numpy()
    exposure = data.e.to_numpy() if "per" in case.settings else 1
    if case.source == "Kaplan-Meier":
        death, end = random.exponential(-1 / np.log(mean)), random.exponential(4, n)
        data["entry"] = random.uniform(-1, 0.8, n).clip(0) * (case.target == "late entry")
        data["y"], data["died"] = np.minimum(death, end), death < end
        data.drop(data.index[data.y <= data.entry], inplace=True)
        names = ("entry", "y", "died") if case.target == "late entry" else ("y", "died")
        return {"observed": names, "times": 1}
    if case.target == "trials":
        data["e"] = random.integers(1, 9, n)
    draws = {
        "log-normal": lambda: mean * random.lognormal(-0.32, 0.8, n),
        "costs": lambda: random.gamma(random.poisson(0.5 * exposure, n), 2 * mean),
        "overdispersed": lambda: random.poisson(mean * exposure * random.gamma(1, 1, n)),
        "trials": lambda: random.binomial(data.e, mean),
        "count": lambda: random.poisson(mean * exposure),
    }
    usual = FAMILIES.get(case.target)
    data["y"] = draws.get(case.target, lambda: usual.quantile(random.random(n), mean))()
    return {"observed": "y"}


def bin_hits(case, n_samples, random):
    n_bins = min(1000, 10 * n_samples)
    size = case.size * 2 ** len(case.settings & {"sample", "by"})
    data = design(random, n_bins * size).assign(bin=np.arange(n_bins).repeat(size))
    settings = observed_target(case, data, random) | arguments(case, len(data) // 2)
    if case.target == "trials":  # only a model says that these are shares
        shares = sm.GLM(data.y / data.e, data[["const", "x"]], sm.families.Binomial()).fit()
        result = gi.mplot(shares, data, "bin", categorical=True, se=True, **settings)
    else:
        result = gi.observed_mean(data, "bin", categorical=True, se=True, **settings)
    frame = result.to_frame()
    assert case.target == "normal" or frame.lower.min() >= 0
    assert case.target not in ("binary", "trials", "censored") or frame.upper.max() <= 1
    truth = 0.3 + 0.1 * (frame.value.astype(int) % 5)
    yield from ((frame.lower <= truth) & (truth <= frame.upper)).to_numpy()[:, None]


def simulate(case, n_samples, seed):
    """Return the coverage, and whether it is within the case's limits, allowing for chance."""
    find_hits = band_hits if case.source in BANDS else bin_hits
    with warnings.catch_warnings(action="ignore"):
        hits = np.mean(list(find_hits(case, n_samples, np.random.default_rng(seed))), axis=1)
    least, most = stats.binom.ppf([0.005, 0.995], len(hits), case.limits) / len(hits)
    return hits.mean(), least <= hits.mean() <= most
