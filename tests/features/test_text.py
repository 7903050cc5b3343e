import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer

import adscore
from adscore.features.text import DIMENSIONS, TextEncoder, read_text
from adscore.media import sentences
from adscore.models.crossval import out_of_fold


def test_words_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"Word{n}" for n in rng.integers(40, size=8)) for _ in range(70)]
    read = read_text(pd.Series(texts), "words")
    ours = TextEncoder(read, np.arange(50))(read)
    tfidf = TfidfVectorizer(binary=True, min_df=2, smooth_idf=False).fit(texts[:50])
    vectors = tfidf.transform(texts).toarray()
    theirs = PCA(DIMENSIONS).fit(vectors[:50]).transform(vectors)
    theirs /= np.sqrt(theirs[:50].var(axis=0).sum())
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs), atol=1e-8)


def test_empty_and_unknown_texts_are_average():
    read = read_text(pd.Series(["red cat", "red dog", "blue cat", "blue dog", None, "zebra"]), "words")
    vectors = TextEncoder(read, np.arange(4))(read)
    assert vectors[:4].any(axis=1).all()
    assert not vectors[4:].any()


def test_no_training_text_gives_no_columns():
    read = read_text(pd.Series([None, "", "late words"]), "words")
    assert TextEncoder(read, np.arange(2))(read).shape == (3, 0)


def test_pretrained_vectors_are_used(monkeypatch):
    meaning = {"kitten": [1, 0], "cat": [1, 0], "truck": [0, 1], "": [0, 0]}
    monkeypatch.setattr(sentences, "embed", lambda texts: np.array([meaning[text] for text in texts]))
    read = read_text(pd.Series(["cat", "truck", "kitten", None]), "pretrained")
    cat, truck, kitten, nothing = TextEncoder(read, np.arange(2))(read)[:, 0]
    assert cat == kitten == pytest.approx(-truck)
    assert (abs(cat), nothing) == pytest.approx((1, 0))


def test_a_missing_extra_is_not_hidden(monkeypatch):
    def refuse(texts):
        raise adscore.InputError("Install the extra.")

    monkeypatch.setattr(sentences, "embed", refuse)
    with pytest.raises(adscore.InputError, match="Install the extra"):
        out_of_fold(adscore.demo_study(6, ads=5), "logistic", embedding="pretrained")
