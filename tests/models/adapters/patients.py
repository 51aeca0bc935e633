"""Simulated survival data."""

import numpy as np
import pandas as pd

random = np.random.default_rng(0)
PATIENTS = pd.DataFrame(
    {
        "age": random.uniform(30, 80, 240),
        "dose": random.exponential(size=240),
        "arm": pd.Categorical(random.choice(["placebo", "drug", "both"], 240)),
        "site": random.choice([7, 3], 240),
    }
)
risk = (PATIENTS.age - 55) / 20 - PATIENTS.dose / 2 - (PATIENTS.arm == "drug") + PATIENTS.site / 7
death, lost = random.exponential(10 * np.exp(-risk)), random.uniform(0, 25, 240)
PATIENTS["years"], PATIENTS["died"] = np.minimum(death, lost).round(1) + 0.1, death < lost
TIMES = [0.05, 2.05, 7.5]  # before the first event, between two, and at one
