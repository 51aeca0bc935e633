"""Simulated insurance policies, and models of their claims."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf

import geom_ice as gi

random = np.random.default_rng(0)
POLICIES = pd.DataFrame(
    {
        "age": random.integers(18, 80, 900),
        "area": random.choice(list("ABC"), 900),
        "sex": pd.Categorical(random.choice(["female", "male"], 900)),
        "years": random.uniform(0.1, 1, 900),
        "unused": random.normal(size=900),
    },
    index=random.permutation(900) + 5,
)
rate = np.exp(1 - POLICIES.age / 60 + (POLICIES.area == "A") / 2 + (POLICIES.sex == "male") / 4)
POLICIES["claims"] = random.poisson(rate * POLICIES.years)
FORMULA, POISSON = "claims ~ age + area + sex", sm.families.Poisson()
GLM = smf.glm(FORMULA, POLICIES, family=POISSON, exposure=POLICIES.years).fit()
RATES = {"observed": "claims", "per": "years"}
SUMS = POLICIES.groupby("area")[["claims", "years"]].sum()
LOGGED = POLICIES.assign(log_years=np.log(POLICIES.years))
LINEAR = smf.ols("claims ~ age * sex + area", POLICIES).fit()
POLICY_MODELS = {"GLM": GLM, "flat": gi.as_model(lambda d: 0 * d.age + 1, columns=["age"])}


def bent(d):
    return 1 + d.age * (1 + (d.sex == "male")) + d.years * (d.area == "A") * 9
