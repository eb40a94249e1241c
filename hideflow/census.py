"""Generated census-like data, in which the other columns give income away."""

import numpy as np
import pandas as pd
from scipy.special import expit

EDUCATION = ["none", "secondary", "vocational", "bachelor", "master", "doctorate"]
OCCUPATIONS = [
    "cleaning",
    "farming",
    "retail",
    "transport",
    "craft",
    "office",
    "science",
    "management",
]
REGIONS = ["north", "east", "south", "west"]


def census(rows: int, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    age = np.clip(17 + random.gamma(3, 8, rows), 17, 90).astype(int)
    male = random.random(rows) < 0.55
    schooling = random.choice(len(EDUCATION), rows, p=[0.1, 0.34, 0.24, 0.2, 0.09, 0.03])
    rank = np.clip(schooling * 1.1 + random.normal(1.5, 1.8, rows), 0, 7).round().astype(int)
    wed = random.random(rows) < 0.85 * expit((age - 29) / 4)
    married = wed & (random.random(rows) < 0.72)
    hours = np.clip(random.normal(35 + 5 * male + 0.6 * rank, 9), 5, 80).astype(int)
    odds = (
        -5.6 + 0.55 * schooling + 0.3 * rank + 1.9 * married + 0.6 * (male & married)
        + 0.035 * (hours - 40) + 0.8 - ((age - 52) / 16) ** 2 / 2
    )  # fmt: skip
    return pd.DataFrame(
        {
            "record": random.permutation(rows) + 100_000,
            "age": age,
            "sex": np.where(male, "male", "female"),
            "education": np.take(EDUCATION, schooling),
            "marital-status": np.select([married, wed], ["married", "divorced"], "single"),
            "occupation": np.take(OCCUPATIONS, rank),
            "hours": hours,
            "region": random.choice(REGIONS, rows),
            "income": np.where(random.random(rows) < expit(odds), "high", "low"),
        }
    )
