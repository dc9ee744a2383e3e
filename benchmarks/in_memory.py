"""`fit_resample(X, y)` on NumPy arrays, ours beside imbalanced-learn's. Both get the same standardised numbers."""

import multiprocessing
import statistics
import time

import pandas as pd
from imblearn import combine, over_sampling, under_sampling

import smote_enc_spark as ours

# Each of imbalanced-learn's methods that this package has: its class, and ours with its parameters.
METHODS = {
    over_sampling.RandomOverSampler: (ours.RandomOverSampler, {}),
    under_sampling.RandomUnderSampler: (ours.RandomUnderSampler, {}),
    over_sampling.SMOTE: (ours.SMOTE, {"scaling": "none"}),
    over_sampling.BorderlineSMOTE: (ours.SMOTE, {"scaling": "none", "variant": "borderline"}),
    over_sampling.ADASYN: (ours.SMOTE, {"scaling": "none", "variant": "adasyn"}),
    over_sampling.SVMSMOTE: (ours.SMOTE, {"scaling": "none", "variant": "svm"}),
    combine.SMOTEENN: (ours.SMOTE, {"scaling": "none", "cleaning": "enn"}),
    combine.SMOTETomek: (ours.SMOTE, {"scaling": "none", "cleaning": "tomek"}),
}
LEAST_PATIENCE = 15  # seconds
PATIENCE_FACTOR = 2.1  # A peer is stopped once it is known to be over twice as slow.


def compare(source, repeats):
    figures = {}
    for peer, (method, parameters) in METHODS.items():
        mine = _seconds(method(**parameters), source, repeats, None)
        patience = max(LEAST_PATIENCE, PATIENCE_FACTOR * mine)
        theirs = _seconds(peer(random_state=0), source, repeats, patience)
        figures[peer.__name__] = {"ours": mine, "theirs": theirs or patience, "stopped": theirs is None}
    return figures


def _seconds(sampler, source, repeats, patience):
    """The median, or None if a run took longer than `patience`."""
    context = multiprocessing.get_context("spawn")
    results, sender = context.Pipe(duplex=False)
    process = context.Process(target=_run, args=(sampler, source, repeats, sender))
    process.start()
    sender.close()
    results.recv()  # The table is loaded.
    times = []
    while len(times) < repeats and results.poll(patience):
        times.append(results.recv())
    process.kill()
    process.join()
    return statistics.median(times) if len(times) == repeats else None


def _run(sampler, source, repeats, sender):
    features = pd.read_parquet(source).drop(columns="id")
    y = features.pop("label").to_numpy()
    X = (features / features[y == 1].std()).to_numpy().copy(order="C")
    sender.send(None)
    for _ in range(repeats):
        start = time.perf_counter()
        sampler.fit_resample(X, y)
        sender.send(time.perf_counter() - start)
