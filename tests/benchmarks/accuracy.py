"""Accuracy and review rates, from the site's own reports and answers."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import mean, stdev

from tests.benchmarks.micrographs import PAPER_CLASSES, SEEDS, new_site, table, trained, upload

PAPER = {3: ".92", 4: ".86", 5: ".82"}


def measure(data):
    rows = table(data)
    strip = sorted(data.glob("strip/*/*"))
    with new_site() as (_, api):
        datasets = {n: upload(api, data, [row for row in rows if row["label"] in PAPER_CLASSES[:n]]) for n in PAPER}
        datasets[7] = upload(api, data, rows)
        for backbone in ("dinov2-small", "vgg16"):
            for by in ("random", "group"):
                for classes, dataset in datasets.items():
                    models, reports = zip(*(trained(api, dataset, backbone, by, seed) for seed in SEEDS), strict=True)
                    metrics = {key: [each["metrics"][key] for each in reports] for key in reports[0]["metrics"]}
                    foreign = ""
                    if (classes, by) == (7, "random"):
                        with ThreadPoolExecutor(4) as pool:
                            answers = pool.map(partial(api.predict, models[0]), strip)
                        foreign = f"{mean(answer['needs_review'] for answer in answers):.1%}"
                    yield {
                        "Backbone": backbone,
                        "Split": "random" if by == "random" else "by specimen",
                        "Classes": classes,
                        "Accuracy": f"{mean(metrics['accuracy']):.3f} ± {stdev(metrics['accuracy']):.3f}",
                        "Paper": PAPER.get(classes, "") if by == "random" else "",
                        "Macro-F1": f"{mean(metrics['macro_f1']):.3f}",
                        "Sent to review": f"{mean(metrics['review_rate']):.1%} (max {max(metrics['review_rate']):.1%})",
                        "Wrong without review": f"{mean(metrics['unreviewed_error_rate']):.1%}",
                        "Strip images sent to review": foreign,
                    }
