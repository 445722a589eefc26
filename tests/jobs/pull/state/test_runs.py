import random

from hindsight.jobs.pull.state.runs import LONGEST_STEP_MS, state_runs
from hindsight.jobs.sources.prometheus.reader import open_reader
from hindsight.jobs.sources.prometheus.series import Selector
from hindsight.jobs.sources.prometheus.settings import PrometheusSettings
from support.prometheus import T0, Series


def erratic(seed):
    draw, time, value, samples = random.Random(seed), T0, 0, []
    for _ in range(400):
        time += draw.choices([15, 60, 300, 330, 331, 900], [30, 60, 1, 1, 1, 1])[0]
        value = draw.randrange(3) if draw.random() < 0.05 else value
        samples.append((time, value))
    return Series("kube_pod_info", {"pod": str(seed)}, samples)


def test_thinned_samples_give_the_same_runs(prometheus):
    url = prometheus([erratic(seed) for seed in range(30)])
    asked = [Selector("kube_pod_info")], (T0 + 500) * 1000, (T0 + 20_000) * 1000
    with open_reader(PrometheusSettings(url)) as reader:
        whole, thinned = reader.read(*asked), reader.read(*asked, LONGEST_STEP_MS)

    assert len(thinned.values) < len(whole.values) / 2
    expected, found = state_runs(whole), state_runs(thinned)
    for column in ("series", "first_ms", "last_ms", "last_step_ms", "value"):
        assert getattr(found, column).tolist() == getattr(expected, column).tolist(), column
