"""An ad in several categories counts in each of them, and once among all ads."""

import numpy as np
import pytest

import adscore


@pytest.fixture(scope="module")
def log(make_log):
    table = make_log(60, men_scores=1.5)
    genres = np.array(["Action", "Action|Comedy", "Action|Comedy|Drama", "Drama", "Comedy"])
    return table.assign(category=genres[table["ad"].astype("category").cat.codes % 5])


def shown(rows):
    return (rows["score"] >= 0.5).mean()


def having(log, pattern):
    return log["category"].str.contains(pattern)


def test_a_filter_on_two_categories_counts_a_row_in_both_once(log):
    result = adscore.audit(log, metrics=["selection_rate", "auc"], only={"category": ["Action", "Comedy"]})
    plain = adscore.audit(
        log[having(log, "Action|Comedy")].drop(columns="category"), metrics=["selection_rate", "auc"]
    )
    assert result["value"].tolist() == pytest.approx(plain["value"].tolist())
    assert result["rows"].tolist() == plain["rows"].tolist()


def test_the_overall_row_and_everyone_else_count_each_row_once(log):
    result = adscore.audit(log, "category", metrics=["selection_rate", "auc"])
    plain = adscore.audit(log.drop(columns="category"), metrics=["selection_rate", "auc"])
    assert result["value"].iloc[0] == pytest.approx(shown(log[having(log, "Action")]))
    assert result.overall["value"].tolist() == pytest.approx(plain.overall["value"].tolist())

    alone = adscore.audit(log, "category", group="Comedy", metrics="selection_rate")
    comedy = having(log, "Comedy")
    assert alone["value"].tolist() == pytest.approx([shown(log[comedy]), shown(log[~comedy])])


def test_an_ad_in_three_categories_is_one_rival_in_a_ranking(log):
    sliced = adscore.audit(log, within="category", metrics="pairwise_accuracy")
    drama = log.assign(category=np.where(having(log, "Drama"), "Drama", "other"))
    plain = adscore.audit(drama, within="category", metrics="pairwise_accuracy")
    assert sliced.query("slice == 'Drama'")["value"].tolist() == pytest.approx(
        plain.query("slice == 'Drama'")["value"].tolist()
    )


def test_the_cause_of_one_items_gap_sets_it_against_the_rows_without_it(log):
    comedy = having(log, "Comedy")
    lowered = log.assign(
        score=log["score"].mask(comedy, log["score"] / 3), genre=np.where(comedy, "Comedy", "x")
    )
    listed, plain = (
        adscore.explain(lowered, question=adscore.Question(by=(column,), group="Comedy")).table
        for column in ("category", "genre")
    )
    assert listed.groupby("group")["rows"].sum().to_dict() == plain.groupby("group")["rows"].sum().to_dict()
    assert listed["observed"].tolist() == pytest.approx(plain["observed"].tolist())
