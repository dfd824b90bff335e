"""A paid call is stored under its content: it is reused whenever it still holds, and only then."""

import os
import subprocess
import sys
import threading
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from live.helpers import PROMPTS, QUESTIONS, Metered, mark

from bestarm_gym import Experiment, InputError, compare, find_best
from bestarm_gym.live.hashing import content_key


def test_a_new_prompt_and_more_questions_reuse_every_paid_call(path):
    score = Metered()
    assert find_best(score, ["terse", "polite"], range(60), path=path, seed=0).answer == "polite"
    assert find_best(score, PROMPTS.keys(), range(60), path=path, seed=0).answer == "stepwise"
    found = find_best(score, list(PROMPTS), QUESTIONS, path=path, seed=0)
    assert found.certain and found.pulls == score.calls.total() == len(score.calls)


def test_a_script_of_several_searches_pays_nothing_when_it_is_run_again(path):
    score = Metered()

    def script(arms, questions):
        find_best(score, arms, questions, path=path, k=2)
        compare(score, arms, questions, path=path, control="long")
        return find_best(score, arms, questions, path=path).answer, score.calls.total()

    assert script(list(PROMPTS), QUESTIONS) == script(sorted(PROMPTS), QUESTIONS[::-1])
    history = Experiment(path).history()
    assert all(mark(arm, 99 - place) == reward for arm, place, reward in history.to_numpy())


def test_each_new_search_has_an_order_of_its_own_even_under_one_seed(tmp_path):
    def first_items(arms, **more):
        met = []
        find_best(lambda arm, item: met.append(item) or 0, arms, range(10_000), budget=20, **more)
        return met[-2:]

    assert first_items(["a", "b"]) != first_items(["a", "b"])
    assert first_items(["a", "b"], seed=3) == first_items(["a", "b"], seed=3)
    assert first_items(["a", "b"], seed=3) != first_items(["a", "b, patched"], seed=3)
    stored = {"path": tmp_path / "f", "seed": 3}
    assert first_items(["a", "b"], **stored) != first_items(["a", "b"], delta=0.1, **stored)


def test_nothing_is_claimed_about_new_items_for_an_arm_that_may_have_been_fitted_to_these(path):
    first = find_best(mark, ["terse", "polite"], QUESTIONS, path=path)
    later = find_best(mark, ["polite", "stepwise"], QUESTIONS, path=path)
    assert first.within is not None
    assert later.certain and later.within is None and "nothing is claimed" in later.verdict
    assert find_best(mark, ["terse", "polite"], QUESTIONS, path=path).within == first.within
    assert find_best(mark, ["polite", "long"], range(100, 200), path=path).within is not None


def test_a_prompt_that_was_patched_on_the_failures_seen_is_judged_fairly(tmp_path):
    """The patch mends every failure that the first search saw, and breaks more than it mends."""
    rng, wrong = np.random.default_rng(0), 0
    for run in range(15):
        marks = {"v0": rng.random(400) < 0.5, "v1": rng.random(400) < 0.75}
        search = partial(find_best, lambda arm, item, marks=marks: marks[arm][item], seed=run)
        search(["v0", "v1"], range(400), path=tmp_path / str(run))
        seen = Experiment(tmp_path / str(run)).history().query("arm == 'v1'")["item"].to_numpy()
        marks["v2"] = marks["v1"] & (rng.random(400) > 0.2)
        marks["v2"][seen] = True
        found = search(["v1", "v2"], range(400), path=tmp_path / str(run))
        wrong += marks[found.answer].sum() < max(marks["v1"].sum(), marks["v2"].sum())
    assert wrong <= 3  # at δ = 0.05, more has a chance of 0.5%


def test_an_edited_value_of_a_dict_is_a_new_arm(path):
    prompts = {"a": "Think step by step.", "b": "Be brief.", "c": "Guess."}
    paid = []

    def score(name, question):
        paid.append(name == "c")
        return "step" in prompts[name]

    assert find_best(score, prompts, range(5), path=path, jobs=15).answer == "a"
    prompts.update(a="Say nothing.", b="Go step by step.")
    assert find_best(score, prompts, range(5), path=path).answer == "b"
    assert sum(paid) == 5


def test_functions_as_arms_are_known_by_their_code_and_what_they_close_over(path):
    def apply(arm, item):
        return arm(item)

    def below(limit):
        return lambda item: item < limit

    for arms in ([below(40), below(5)], [below(1), below(5)], [lambda item: 1, below(5)]):
        best = max(arms, key=lambda arm: sum(map(arm, range(50))))
        assert find_best(apply, arms, range(50), path=path, seed=0).answer is best


class Question:
    def __init__(self, topic):
        self.topic = topic


def fold(topic):
    return pd.DataFrame({"x": np.arange(200) / 7, "topic": ["a"] * 5 + [topic] * 190 + ["a"] * 5})


@pytest.mark.parametrize("make", [Question, fold])
def test_items_that_print_alike_are_told_apart(path, make):
    def score(arm, item):
        return np.mean(item.topic == arm)

    for topic in "ab":
        items = [make(topic) for _ in range(12)]
        assert find_best(score, ["a", "b"], items, path=path, bounds=(0, 1)).answer == topic


def test_a_frame_keeps_its_key_however_it_is_held_or_shown():
    whole = pd.DataFrame({"x": [1.0, 2.0], "y": [3.0, 4.0]})
    pieces = pd.DataFrame({"x": [1.0, 2.0]}).assign(y=[3.0, 4.0])
    with pd.option_context("display.precision", 1):
        assert content_key(whole) == content_key(pieces) != content_key(whole + 1e-9)


def test_the_same_search_is_known_again_in_another_process(tmp_path):
    (tmp_path / "search.py").write_text(
        "from dataclasses import dataclass\n"
        "from bestarm_gym import find_best\n"
        "@dataclass\n"
        "class Question:\n"
        "    text: str\n"
        "    accepted: frozenset\n"
        "def score(arm, item):\n"
        "    print('paid')\n"
        "    return arm in item.accepted and arm in {'yes', 'no', 'maybe'}\n"
        "items = [Question(str(n), frozenset({'yes', 'true', 'ok'})) for n in range(50)]\n"
        "print(find_best(score, ['yes', 'no'], items, path='run.jsonl').answer)\n"
    )
    said = []
    for hash_seed in "12":
        env = {**os.environ, "PYTHONHASHSEED": hash_seed}
        said.append(subprocess.check_output([sys.executable, "search.py"], cwd=tmp_path, env=env))
    assert b"paid" in said[0] and said[1].split() == [b"yes"]


@pytest.mark.parametrize("arms", [["Answer:", "Answer:\n", "Answer: "], ["Be brief.", ""]])
def test_prompts_may_be_empty_or_differ_only_in_blanks(path, arms):
    found = find_best(lambda arm, item: arm == arms[-1], arms, range(30), path=path)
    assert found.answer == arms[-1] and str(found).count(repr(arms[-1])) == 2


def notebook(source):
    cells = {"partial": partial, "lru_cache": lru_cache, "np": np}
    exec(source, cells)
    return cells["score"]


@pytest.mark.parametrize(
    ("source", "what"),
    [
        ("def score(arm, item): return arm == 'WHO'", "the code of score"),
        ("MODEL = 'WHO'\ndef score(arm, item): return any(arm == MODEL for _ in '1')", "MODEL"),
        ("def ask(): return 'WHO'\ndef score(arm, item): return arm == ask()", "the code of ask"),
        ("texts = {'a': 'WHO', 'b': 'WHO'}\nscore = lambda a, i: texts[a] == a", r"texts\['.'\]"),
        ("score = partial(lambda arm, item, model: arm == model, model='WHO')", "model"),
        ("labels = np.array(['WHO'] * 30)\nscore = lambda arm, i: labels[i] == arm", "labels"),
        ("ys = [ord('WHO')] * 30\nscore = lambda arm, i: ys[i] == ord(arm)", r"ys\[\d+\]"),
        (
            "class Judge:\n def ask(self): return 'WHO'\n"
            " def mark(self, arm, item): return arm == self.ask()\nscore = Judge().mark",
            "the code of ask",
        ),
        (
            "from argparse import Namespace\nargs = Namespace(model='WHO')\n"
            "score = lambda arm, item: arm == args.model",
            r"args\.model",
        ),
        ("opts = {'t': ord('WHO')}\nscore = lambda arm, i: opts['t'] == ord(arm)", r"opts\['t'\]"),
        (
            "class Judge:\n def mark(self, arm, item):\n  self.calls += 1\n"
            "  return ord(arm) == self.t\n"
            "judge = Judge()\njudge.calls = 0\njudge.t = ord('WHO')\nscore = judge.mark",
            r"self\.t",
        ),
        ("key = [ord('WHO')]\nscore = lambda arm, i: key[0] == ord(arm)", r"key\[0\]"),
        (
            "key = dict.fromkeys(range(30), ord('WHO'))\nspent = {'calls': 0}\ntimes = []\n"
            "def score(arm, i):\n spent['calls'] += 1\n times.append(i)\n"
            " return key[i] == ord(arm)",
            r"key\[\d+\]",
        ),
        (
            "class Client:\n def __init__(self, name): self.name = name; self.calls = 0\n"
            " def ask(self): self.calls += 1; return self.name\n"
            "client = Client('WHO')\nscore = lambda arm, item: arm == client.ask()",
            r"client\.name",
        ),
        (
            "class Client:\n def ask(self): return 'WHO'\n"
            "client = Client()\nscore = lambda arm, item: arm == client.ask()",
            r"the code of client\.ask",
        ),
        (
            "from argparse import Namespace as Object\n"
            "pipe = Object(model=Object(name_or_path='WHO'))\n"
            "score = lambda arm, item: repr(arm) in repr(pipe)",
            r"pipe\.model\.name_or_path",
        ),
        (
            "from argparse import Namespace\n"
            "class Judge:\n def __call__(self, arm, item): return repr(arm) in repr(self.llm)\n"
            "score = Judge()\nscore.llm = Namespace(model_name='WHO')",
            r"self\.llm\.model_name",
        ),
        ("@lru_cache\ndef score(arm, item): return arm == 'WHO'", "the code of score"),
        ("def score(arm, item, model='WHO'): return arm == model", "the default of model"),
        (
            "class Judge:\n def __call__(self, arm, item): return arm == self.model\n"
            "score = Judge()\nscore.model = 'WHO'",
            r"self\['model'\]",
        ),
    ],
)
def test_a_changed_score_is_refused_until_the_user_says_whether_rewards_hold(path, source, what):
    first, second = (notebook(source.replace("WHO", winner)) for winner in "ab")
    search = partial(find_best, arms=["a", "b"], items=range(30), path=path)
    paid = search(first).pulls
    with pytest.raises(InputError, match=f"{paid} rewards, and .*{what} ha(s|ve) changed"):
        search(second)
    assert search(second, reuse=False).answer == "b"
    size = path.stat().st_size
    assert search(second, reuse=False).answer == "b" and path.stat().st_size == size
    assert search(first).answer == "a" and path.read_text().count('"call"') == 2 * paid


def test_an_edit_in_a_module_that_score_calls_is_seen(path, tmp_path, monkeypatch):
    (tmp_path / "my_model.py").write_text("NAME = 'a'")
    monkeypatch.syspath_prepend(tmp_path)
    score = notebook("import my_model\ndef score(arm, item): return arm == my_model.NAME")
    find_best(score, ["a", "b"], range(30), path=path)
    sys.modules.pop("my_model").NAME = "b"
    with pytest.raises(InputError, match=r"my_model\.NAME has changed"):
        find_best(score, ["a", "b"], range(30), path=path)


def test_a_changed_environment_variable_is_seen_but_a_new_key_is_no_change(path, monkeypatch):
    def score(arm, item):
        return os.environ["API_KEY"] != "" and arm == os.getenv("JUDGE", "a")

    search = partial(find_best, score, ["a", "b"], range(30), path=path)
    monkeypatch.setenv("API_KEY", "old")
    found = search()
    monkeypatch.setenv("API_KEY", "new")
    assert search() == found and "API_KEY" not in path.read_text()
    monkeypatch.setenv("JUDGE", "b")
    with pytest.raises(InputError, match="the environment variable JUDGE has changed"):
        search()
    assert search(reuse=False).answer == "b"


def read_prompt(arm, item):
    return "step" in Path(f"{arm}.txt").read_text()


async def read_prompt_later(arm, item):
    return read_prompt(arm, item)


@pytest.mark.parametrize(
    ("score", "jobs"), [(read_prompt, 1), (read_prompt, 3), (read_prompt_later, 3)]
)
def test_an_edit_of_a_file_that_score_reads_is_seen(path, monkeypatch, score, jobs):
    def write_prompts(a, b):
        Path("a.txt").write_text(a)
        Path("b.txt").write_text(b)

    monkeypatch.chdir(path.parent)
    search = partial(find_best, score, ["a", "b"], range(30), path=path, jobs=jobs)
    write_prompts("Go step by step.", "Be brief.")
    found = search()
    write_prompts("Be brief.", "Go step by step.")
    with pytest.raises(InputError, match=r"the file a\.txt, the file b\.txt have changed"):
        search()
    assert search(reuse=False).answer == "b"
    write_prompts("Go step by step.", "Be brief.")
    assert search() == found and found.answer == "a"


def test_a_file_is_seen_even_if_all_of_score_is_a_librarys(path):
    arms = [path.with_name("short.txt"), path.with_name("long.txt")]
    arms[0].write_text("0")
    arms[1].write_text("1")
    assert find_best(np.loadtxt, arms, path=path).answer == arms[1]
    arms[1].write_text("0")
    with pytest.raises(InputError, match=r"long\.txt has changed"):
        find_best(np.loadtxt, arms, path=path)


def test_logs_caches_and_results_that_score_writes_are_no_change(path, monkeypatch):
    def score(arm, item):
        with Path("log.txt").open("a") as log:
            log.write(f"{arm} {item}\n")
        Path("result.txt").write_text(arm * (item + 1))
        return Path("result.txt").read_text().startswith("a")

    monkeypatch.chdir(path.parent)
    found = find_best(score, ["a", "b"], range(30), path=path)
    assert find_best(score, ["a", "b"], range(30), path=path) == found
    assert len(Path("log.txt").read_text().splitlines()) == found.pulls


def test_an_arm_whose_class_was_edited_is_a_new_arm(path):
    source = "class Rule:\n def apply(self): return self.n == WHO\nscore = Rule"
    for winner in (0, 1):
        arms = [notebook(source.replace("WHO", str(winner)))() for _ in range(2)]
        arms[0].n, arms[1].n = 0, 1
        assert find_best(lambda arm, _: arm.apply(), arms, range(30), path=path).answer.n == winner


def test_comments_and_counters_are_no_change_and_reuse_accepts_one(path):
    source = "n = 0\ndef score(arm, item):\n global n\n n += 1\n return arm == 'a'"
    search = partial(find_best, arms=["a", "b"], items=range(30), path=path)
    found = search(score := notebook(source))
    assert search(score) == search(notebook("# again\n\n" + source)) == found
    rewritten = notebook("def score(arm, item): return 1 / 0")
    assert search(rewritten, reuse=True) == search(rewritten) == found


def test_reuse_false_takes_back_a_mistaken_reuse_true(path):
    source = "def score(arm, item): return arm == 'WHO'"
    first, second = (notebook(source.replace("WHO", winner)) for winner in "ab")
    search = partial(find_best, arms=["a", "b"], items=range(30), path=path)
    assert search(first).answer == search(second, reuse=True).answer == "a"
    assert search(second, reuse=False).answer == search(second).answer == "b"


def test_an_item_that_cannot_be_hashed_is_named_if_there_is_a_file(path):
    items = [1, threading.Lock(), 3]
    assert find_best(lambda arm, item: arm, [0, 1], items).answer == 1
    with pytest.raises(InputError, match=r"\(number 2\) cannot be hashed.*lock"):
        find_best(lambda arm, item: arm, [0, 1], items, path=path)
    assert not path.exists()
