"""An ad in several categories counts in each of them, and once among all ads."""

import numpy as np
import pandas as pd
import pytest

import adscore
from adscore.mitigation import Change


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


@pytest.fixture(scope="module")
def listeners(make_log):
    """People with a list of tastes, and the same people with only whether they like jazz."""
    table = make_log(200, 40)
    tastes = np.array(["Jazz", "Jazz|Rock|Pop", "Rock", "Pop|Rock"])[pd.factorize(table["person"])[0] % 4]
    table = table.assign(time=pd.Timestamp("2025-01-15") + pd.to_timedelta(table.index % 3 * 30, "D"))
    table["score"] = table["score"].where(tastes != "Jazz|Rock|Pop", 1 - table["score"])
    jazz = np.where(np.char.startswith(tastes, "Jazz"), "Jazz", "everyone else")
    return table.assign(music=tastes), table.assign(music=jazz)


@pytest.mark.parametrize("shown", [{"k": 5}, {"threshold": 0.5}])
def test_a_diff_by_a_list_counts_each_person_once_among_everyone(listeners, shown):
    listed, plain = (
        adscore.diff(table, table.assign(score=1 - table["score"]), "music", **shown).table.set_index("group")
        for table in listeners
    )
    columns = ["people", "clicks_before", "clicks_change", "clicks_change_low"]
    pd.testing.assert_frame_equal(*(table.loc[["everyone", "Jazz"], columns] for table in (listed, plain)))


def test_one_item_of_a_list_is_set_against_the_people_without_it(listeners):
    def figures(table):
        asked = adscore.Question.of(by="music", group="Jazz")
        change = Change(table, table.assign(score=1 - table["score"]), question=asked).at(0.5)
        return [
            *change.groups["after"],
            *change.clicks.change.value,
            *adscore.drift(table, question=asked).table["gap"],
            *adscore.delivery(table, k=3, question=asked).audience["reach"],
        ]

    listed, plain = map(figures, listeners)
    assert listed == pytest.approx(plain)
