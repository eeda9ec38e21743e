"""Three small simulated datasets for the offline demo, one of each kind. None is a measurement."""

import numpy as np

from wearsift.datasets.base import Dataset, Source

CREDIT = "Simulated by wearsift; not measurements"


def table(*, seed: int = 0) -> Dataset:
    """Workshop read-outs of 1,500 vehicles in three duty classes, with 6% faults of three kinds."""
    rng = np.random.default_rng([seed, 1])
    rows, width, faults = 1500, 16, 90
    duty = rng.choice(3, rows, p=[0.55, 0.3, 0.15])
    usage = rng.normal(size=(3, 3))[duty] * 1.2 + rng.normal(size=(rows, 3)) * 0.7
    X = usage @ _mixing(rng, 3, width) + rng.normal(size=(rows, width)) * 0.3

    faulty = rng.permutation(rows)[:faults]
    leaking, overworked, miswired = np.split(faulty, [faults // 2, faults * 3 // 4])
    # One shared signature: a cluster, which a model of all rows can learn as normal.
    X[leaking] += _signature(rng, width, 5) * rng.uniform(1.0, 1.9, (len(leaking), 1))
    X[overworked] += (X[overworked] - X.mean(axis=0)) * rng.uniform(0.5, 1.3, (len(overworked), 1))
    for row in miswired:  # plausible values that do not fit the rest of the row
        swapped = rng.choice(width, 4, replace=False)
        X[row, swapped] = X[rng.integers(rows, size=4), swapped]

    X[:, :5] = np.exp(0.35 * X[:, :5])  # counters are skewed
    X *= 10.0 ** rng.integers(0, 4, width)
    X[:, -3:][rng.random((rows, 3)) < 0.02] = np.nan
    labels = np.isin(np.arange(rows), faulty).astype(np.int8)
    return Dataset(X=X, columns=_sensors(width), labels=labels)


def machines(*, seed: int = 0) -> Dataset:
    """Six machines of 900 readings with a daily load cycle, and six fault events each."""
    rng = np.random.default_rng([seed, 2])
    count, rows, width = 6, 900, 12
    # From machine to machine, faults go from all alike to all different.
    series = [_machine(rng, rows, width, alike) for alike in np.linspace(1, 0, count)]
    return Dataset(
        X=np.concatenate([X for X, _ in series]),
        columns=_sensors(width),
        labels=np.concatenate([labels for _, labels in series]),
        assets=np.repeat([f"machine-{number + 1}" for number in range(count)], rows),
    )


def wear(*, seed: int = 0) -> Dataset:
    """Six units run to failure under three loads. Wear is slow at first, then runs away."""
    rng = np.random.default_rng([seed, 3])
    count, width = 6, 10
    response, failure = _mixing(rng, 2, width), _signature(rng, width, 6)
    runs = []
    for life in rng.integers(250, 450, count):
        load = rng.choice([0.6, 0.8, 1.0], life)
        age = np.linspace(0, 1, life)
        damage = 0.7 * age + 3 * np.exp((age - 1) * rng.uniform(5, 10))
        drivers = np.column_stack([(load - 0.8) * 5, 0.3 * _drift(rng, life, 1)])
        X = drivers @ response + rng.normal(size=width) * 0.15  # no two units are built alike
        X += np.outer(damage, failure + rng.normal(size=width) * 0.25)
        X += rng.normal(size=(life, width)) * (0.2 + 0.1 * damage[:, None])
        runs.append(np.column_stack([load, X]))
    return Dataset(
        X=np.concatenate(runs),
        columns=["load", *_sensors(width)],
        assets=np.repeat([f"unit-{number + 1}" for number in range(count)], list(map(len, runs))),
        conditions=["load"],
    )


def _machine(
    rng: np.random.Generator, rows: int, width: int, alike: float
) -> tuple[np.ndarray, np.ndarray]:
    events, day = 6, 96
    daily = 1.4 * np.sin(2 * np.pi * (np.arange(rows) / day + rng.random()))
    X = np.column_stack([daily, _drift(rng, rows, 2)]) @ _mixing(rng, 3, width)
    X += rng.standard_t(5, (rows, width)) * 0.25  # healthy sensors spike too
    labels = np.zeros(rows, np.int8)
    usual = _signature(rng, width, 4)
    for slot in np.array_split(np.arange(rows // 10, rows), events):
        length = rng.integers(6, 20)
        event = slot[rng.integers(len(slot) - length) :][:length]
        signature = usual if rng.random() < alike else _signature(rng, width, 4)
        onset = np.minimum(np.arange(1, length + 1) / 3, 1)
        X[event] += np.outer(onset, signature) * rng.uniform(1.0, 2.6)
        labels[event] = 1
    return X * rng.uniform(1, 8, width) + rng.uniform(20, 80, width), labels


def _mixing(rng: np.random.Generator, drivers: int, width: int) -> np.ndarray:
    """How each sensor follows the hidden drivers."""
    mixing = rng.normal(size=(drivers, width))
    return mixing / np.linalg.norm(mixing, axis=0)


def _signature(rng: np.random.Generator, width: int, touched: int) -> np.ndarray:
    """A fault moves a few sensors up or down."""
    return rng.choice([-1.0, 1.0], width) * (rng.permutation(width) < touched)


def _drift(rng: np.random.Generator, rows: int, count: int) -> np.ndarray:
    """Slow noise of unit variance."""
    memory = 0.95 ** np.arange(100)
    noise = rng.normal(size=(count, rows + len(memory) - 1)) / np.linalg.norm(memory)
    return np.column_stack([np.convolve(series, memory, "valid") for series in noise])


def _sensors(width: int) -> list[str]:
    return [f"sensor_{number + 1}" for number in range(width)]


SOURCES = {
    "sim-table": Source(
        load=table, task="detection", swept=True, forward=False, simulated=True, credit=CREDIT
    ),
    "sim-machines": Source(
        load=machines, task="detection", swept=True, per_asset=True, simulated=True, credit=CREDIT
    ),
    "sim-wear": Source(load=wear, task="degradation", simulated=True, credit=CREDIT),
}
