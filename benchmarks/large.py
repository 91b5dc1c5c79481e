"""AutoAdapter on a million rows a domain, on wide text, and on a GPU if there is one."""

import time
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD

from benchmarks.harness import best_time, dense_pair, measure, print_table, text_pair
from domainbridge import AutoAdapter, SourceOnly


def beside(name, pair, yardstick, seconds):
    run = pair.run(AutoAdapter)
    plain = pair.score(SourceOnly(classifier="ridge"))
    return name, run.seconds, yardstick, seconds, run.seconds / seconds, run.megabytes, run.result, plain


def on_the_cpu(million):
    gram = best_time(lambda: [X.T @ X for X in (million.X_source, million.X_target)])
    yield beside("1,000,000 x 256", million, "`X.T @ X`", gram)
    text = text_pair(100_000, seed=3)
    both = sparse.vstack([text.X_source, text.X_target])
    svd = measure(lambda: TruncatedSVD(256, random_state=0).fit_transform(both).shape, once_over=0)
    yield beside("100,000 x 200,000, sparse", text, "TruncatedSVD(256)", svd.seconds)


def agreement(predicted, pair):
    return 100 * float(np.mean(predicted == pair.fit(AutoAdapter()).predict(pair.X_target)))


def on_the_gpu(pair, torch):
    def run():
        source, target = (torch.asarray(X, device="cuda") for X in (pair.X_source, pair.X_target))
        return AutoAdapter().fit(source, pair.y_source, X_target=target).predict(target)

    agreed = agreement(run(), pair)  # which also warms the device up
    yield torch.cuda.get_device_name(), best_time(run), agreed


def outside_pytorch(pair, torch):
    """The part of a fit that no GPU shortens."""

    class Clock(torch.overrides.TorchFunctionMode):
        seconds = 0.0

        def __torch_function__(self, function, types, args=(), kwargs=None):
            start = time.perf_counter()
            result = function(*args, **(kwargs or {}))
            self.seconds += time.perf_counter() - start
            return result

    source, target = torch.asarray(pair.X_source), torch.asarray(pair.X_target)
    with Clock() as clock:
        start = time.perf_counter()
        model = AutoAdapter().fit(source, pair.y_source, X_target=target)
        seconds = time.perf_counter() - start
    yield seconds, seconds - clock.seconds, agreement(model.predict(target), pair)


def main():
    million = dense_pair(1_000_000, seed=3)
    print_table(
        "AutoAdapter at scale (fit and predict, float32)",
        ["Each domain", "s", "Yardstick", "Its s", "Ratio", "MB beyond the input", "%", "Unadapted ridge %"],
        on_the_cpu(million),
    )
    if torch := find_spec("torch") and import_module("torch"):
        header = ["Fit s", "Outside PyTorch, s", "Agreement with NumPy, %"]
        print_table("The same dense fit on PyTorch's CPU device", header, outside_pytorch(million, torch))
    if not (torch and torch.cuda.is_available()):
        print("\nThe GPU benchmark is skipped: it needs PyTorch and a CUDA GPU.")
        return
    header = ["GPU", "s, with the copy", "Agreement with the CPU, %"]
    print_table("AutoAdapter on a GPU (1,000,000 x 256 a domain)", header, on_the_gpu(million, torch))


if __name__ == "__main__":
    main()
