"""Two workers lose one, then start again. Each leaves what it saw in the folder given.

Workers listen on every interface, so test_devices.py runs this in a network namespace.
"""

import json
import multiprocessing
import os
import signal
import sys
from pathlib import Path

import tiny

from tf_ssl import InputError, train
from tf_ssl.training import callbacks, folder, pace

callbacks.STEPS_BETWEEN_SAVES = 1
SETTINGS = tiny.settings("temporal-ensembling", strategy="multi-worker")


def refusal(*arguments, **options):
    try:
        train(*arguments, verbose=False, **options)
    except InputError as error:
        return str(error)


def weights(run):
    return [weight.tolist() for weight in run.model.get_weights()]


def first_attempt(index):
    class Kill(tiny.Interrupt):
        def on_train_batch_end(self, batch, logs=None):
            if index == 1 and self.epoch == 1:
                os.kill(os.getpid(), signal.SIGKILL)

    return {"lost": refusal(SETTINGS, tiny.pictures(), "run", callbacks=[Kill()])}


def second_attempt(index):
    data, watch = tiny.pictures(), tiny.Watch()
    seen = {
        "resumed": weights(train(SETTINGS, data, "run", callbacks=[watch], verbose=False)),
        "epochs": watch.epochs,
        "reopened": weights(train(SETTINGS, data, "run", verbose=False)),
        "unbroken": weights(train(SETTINGS, data, verbose=False)),
        "other seed": refusal(SETTINGS | {"seed": index}, data),
        "other run": refusal(SETTINGS | {"seed": 5}, data, "run"),
    }
    with folder.locked(Path("busy")):
        seen["locked"] = refusal(SETTINGS, data, "busy")

    pace.SCORING = 1e9 if index == 0 else 1e-9  # only the chief thinks that time is short
    auto = tiny.settings("auto", strategy="multi-worker", forest_share=0)
    del auto["epochs"]
    run = train(auto, data, verbose=False)
    return seen | {"auto epochs": len(run.history), "auto": weights(run)}


def work(attempt, index):
    cluster = {"worker": ["127.0.0.1:20001", "127.0.0.1:20002"]}
    task = {"type": "worker", "index": index}
    os.environ["TF_CONFIG"] = json.dumps({"cluster": cluster, "task": task})
    own = Path(sys.argv[1], str(index))  # as if on another machine
    own.mkdir(exist_ok=True)
    os.chdir(own)
    Path(f"{attempt.__name__}.json").write_text(json.dumps(attempt(index)))


if __name__ == "__main__":
    fork = multiprocessing.get_context("fork")  # TensorFlow is imported, but has not started
    for attempt in (first_attempt, second_attempt):
        workers = [fork.Process(target=work, args=(attempt, n), daemon=True) for n in (0, 1)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join(timeout=400)
            worker.kill()
            print(attempt.__name__, "ended with", worker.exitcode)
