import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import StandardScaler

from graticule_domain.reports import ClassificationMetrics
from graticule_domain.results import Classification
from graticule_vision.backbones.network import pool, unpool
from graticule_vision.heads import fit_logistic
from graticule_vision.kinds.classification import scoring
from graticule_vision.kinds.classification.review import HeldOut, fit_review_rule


@pytest.mark.parametrize("width", [10, 400])
def test_the_head_is_scikit_learns_class_balanced_logistic_regression(width):
    random = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [90, 25, 5])
    features = (random.normal(size=(120, width)) + 0.5 * random.normal(size=(3, width))[labels]).astype(np.float32)
    standard = StandardScaler().fit_transform(features)
    reference = LogisticRegression(alpha=10, class_weight="balanced", tol=1e-8, max_iter=1000).fit(standard, labels)
    ours = softmax(fit_logistic(features, labels, 3).logits(features), axis=1)
    assert ours == pytest.approx(reference.predict_proba(standard), abs=0.005)


def test_the_heat_map_adds_up_to_the_score_and_points_at_its_cause():
    torch.manual_seed(0)
    maps = [torch.rand(1, 3, 8, 12), torch.rand(1, 5, 4, 6)]
    maps[1][0, :, 1, 4] += 9
    weights = torch.rand(1, 16)
    heat = unpool(maps, weights)
    assert heat.sum().item() == pytest.approx((pool(maps) * weights).sum().item(), rel=1e-4)
    assert heat.argmax() == 1 * 6 + 4


def test_macro_f1_is_scikit_learns():
    truth, given = list("aaaabbbcc"), list("aaabbbaca")
    answers = [Classification(label=label, scores={label: 1}) for label in given]
    metrics = scoring.metrics(scoring.confusion("abc", truth, answers), truth, answers, np.arange(9))
    assert (metrics.accuracy, metrics.macro_f1) == pytest.approx((6 / 9, f1_score(truth, given, average="macro")))


def test_the_interval_is_wilsons_and_widens_when_a_specimens_fields_fail_together():
    right = np.arange(100) < 90
    assert scoring.accuracy_interval(right, np.arange(100)) == pytest.approx((0.8256, 0.9448), abs=1e-3)
    assert scoring.accuracy_interval(right, np.arange(100) // 10) == pytest.approx((0.5958, 0.9821), abs=1e-3)


def rule_for(logits, labels):
    return fit_review_rule(
        [HeldOut(labels, logits, np.ones(len(labels)))], np.full((len(labels), 2), (40.0, 1.0)), labels
    )


def test_overconfident_scores_are_calibrated():
    random = np.random.default_rng(0)
    true_logits = random.normal(0, 2, (4000, 3))
    labels = np.array([random.choice(3, p=each) for each in softmax(true_logits, axis=1)])
    assert rule_for(5 * true_logits, labels).temperature == pytest.approx(5, rel=0.1)


def test_a_model_that_only_guesses_sends_everything_to_review():
    random = np.random.default_rng(0)
    logits = random.normal(0, 5, (300, 2))
    rule = rule_for(logits, random.integers(0, 2, 300))
    assert all(rule.answer("ab", each, 1, (40, 1)).needs_review for each in logits)


def test_a_weak_model_asks_for_as_much_review_as_it_takes():
    random = np.random.default_rng(0)
    logits = random.normal(0, 0.9, (8000, 2))
    labels = (random.random(8000) < softmax(logits, axis=1)[:, 1]).astype(int)
    rule = rule_for(logits[:4000], labels[:4000])
    stands = np.array([not rule.answer("ab", each, 1, (40, 1)).needs_review for each in logits[4000:]])
    assert stands.mean() > 0.1
    assert (logits.argmax(1) != labels)[4000:][stands].mean() < 0.17


def test_a_few_lucky_answers_do_not_let_a_poor_model_stand_by_any():
    labels = np.arange(40) % 2
    logits = np.eye(2)[np.arange(40) // 2 % 2] * 0.1
    logits[:3] = 9 * np.eye(2)[labels[:3]]
    rule = rule_for(logits, labels)
    assert "wrong too often" in rule.answer("ab", np.array([900, 0]), 1, (40, 1)).reasons[0]
    assert "every answer asks for review" in rule.notes()[0]


@pytest.mark.parametrize(
    ("logits", "distance", "clarity", "reason"),
    [
        ([9, 0], 1, (40, 1), None),
        ([0.1, 0], 1, (40, 1), "unsure"),
        ([9, 0], 3, (40, 1), "unlike"),
        ([9, 0], 1, (1, 1), "blank"),
        ([9, 0], 1, (40, 0.3), "blurred"),
        ([np.nan, 0], 1, (40, 1), "not numbers"),
    ],
)
def test_each_doubt_has_its_reason(logits, distance, clarity, reason):
    labels = np.arange(40) % 2
    answer = rule_for(9 * np.eye(2)[labels], labels).answer("ab", np.array(logits), distance, clarity)
    assert [reason in each for each in answer.reasons] == ([True] if reason else [])


def test_a_classifier_that_is_often_wrong_has_a_caution_though_its_few_sure_answers_were_right():
    assert "only 44%" in ClassificationMetrics(accuracy=0.44, unreviewed_error_rate=0).caution
    assert ClassificationMetrics(accuracy=0.9, unreviewed_error_rate=0).caution is None
