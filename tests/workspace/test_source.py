import hashlib
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from adscore.data.tables import Upload
from adscore.workspace.analysis import Analysis
from adscore.workspace.library import Library
from adscore.workspace.memo import Memo
from adscore.workspace.source import from_uploads


def test_a_changed_file_never_gives_a_stale_answer(tmp_path):
    path, library = tmp_path / "log.csv", Library()
    path.write_text("person,clicked,score\na,1,0.9\nb,0,0.1\n")
    library.add(path, {})
    first = library.get("log.csv")
    assert Analysis(first).log.profile.clicks == 1
    assert library.get("log.csv") is first
    path.write_text("person,clicked,score\na,1,0.9\nb,1,0.1\n")
    assert Analysis(library.get("log.csv")).log.profile.clicks == 2
    assert first.digest() == hashlib.sha256(path.read_bytes()).hexdigest()


def test_the_memo_is_bounded_and_tells_equal_looking_tables_apart():
    memo, calls = Memo(2), []
    tables = [pd.DataFrame({"a": [1]}) for _ in range(3)]
    for index in (0, 0, 1, 2, 0):
        memo.get([tables[index], {"by": ["x"]}], lambda index=index: calls.append(index))
    assert calls == [0, 1, 2, 0]


def test_threads_share_one_computation():
    memo, calls = Memo(2), []
    with ThreadPoolExecutor(8) as pool:
        results = list(
            pool.map(lambda _: memo.get("key", lambda: calls.append(1) or sum(range(10**6))), range(8))
        )
    assert (len(calls), len(set(results))) == (1, 1)


def test_uploads_become_one_study_and_a_source_for_each_predictions_table():
    files = {
        "people.csv": "person,gender\na,F\n",
        "ads.csv": "ad,category\nx,Books\n",
        "responses.csv": "person,ad,clicked\na,x,1\n",
        "demo": "person,clicked,score\na,1,0.9\n",
    }
    sources = from_uploads([Upload(name, text.encode()) for name, text in files.items()], ["demo"])
    assert [(source.name, Analysis(source).is_study) for source in sources] == [
        ("demo (2)", False),
        ("uploaded study", True),
    ]
