import io
import json
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest

import adscore
from adscore.cli import main
from adscore.cli.dashboard import dashboard_parser, flags
from benchmarks.harness import ROOT


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli") / "study"
    assert main(["demo", "--out", str(folder), "--people", "40", "--ads", "60"]) == 0
    return folder


@pytest.fixture
def log(tmp_path, make_log):
    make_log().to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"


@pytest.fixture
def run(capsys):
    def command(*words, status=0):
        assert main([str(word) for word in words]) == status
        return capsys.readouterr()

    return command


def printed(result):
    return pd.read_csv(io.StringIO(result.out))


def test_audit_prints_what_python_returns(run, log):
    options = ["--by", "gender", "age", "--within", "category", "--threshold", 0.4]
    expected = adscore.audit(log, ["gender", "age"], "category", 0.4)
    result = run("audit", log, *options, "--format", "csv")
    assert printed(result)["gap_low"].equals(expected["gap_low"])
    assert "score of 0.4" in result.err
    records = json.loads(run("audit", log, *options, "--format", "json").out)
    assert pd.DataFrame(records)["value"].equals(expected["value"])
    assert "inconclusive" in run("audit", log).out


def test_scan_and_delivery_print_what_python_returns(run, log):
    scanned = printed(run("scan", log, "--by", "gender,age", "--metrics", "tpr", "--format", "csv"))
    assert scanned["p_adjusted"].equals(adscore.scan(log, ["gender", "age"], "tpr")["p_adjusted"])
    delivered = printed(run("delivery", log, "--k", 3, "--format", "csv"))
    assert delivered["reach"].equals(adscore.delivery(log, k=3).audience["reach"])


def test_the_gate(run, tmp_path, make_log):
    for shift, status in ((0, 0), (1.5, 1)):
        make_log(300, men_scores=shift).to_csv(tmp_path / "log.csv", index=False)
        run("audit", tmp_path / "log.csv", "--within", "category", "--fail-outside-band", status=status)
    assert "outside band" in run("audit", tmp_path / "log.csv").out


def test_compare_and_predict_print_what_python_returns(run, study):
    loaded = adscore.load_study(study)
    compared = printed(run("compare", study, "--folds", 4, "--seed", 1, "--format", "csv"))
    assert compared["gain"].equals(adscore.compare(loaded, 4, 1).table["gain"])
    options = ["--mitigation", "reweighing", "--by", "gender", "--folds", 3, "--format", "csv"]
    expected = adscore.predict(loaded, mitigation="reweighing", by="gender", folds=3)
    assert printed(run("predict", study, *options))["score"].tolist() == pytest.approx(
        expected["score"].tolist()
    )


def test_thresholds_work_on_a_bare_table(run, log, tmp_path):
    run("predict", log, "--mitigation", "thresholds", "--by", "gender", "--out", tmp_path / "fixed.csv")
    assert pd.read_csv(tmp_path / "fixed.csv")["raw_score"].tolist() == pytest.approx(
        pd.read_csv(log)["score"].tolist()
    )


def test_models_from_the_command_line(run, study, tmp_path):
    (tmp_path / "new.csv").write_text("gender,age,openness\nF,30,1.5\nM,50,-1\n")
    assert (
        len(printed(run("recommend", study, "--people", tmp_path / "new.csv", "--k", 3, "--format", "csv")))
        == 6
    )
    assert "Reasons" in run("recommend", study, "--persona", "gender=F", "age=30").out
    assert "logistic" in run("leaderboard", study, "--models", "logistic", "--folds", 3).out
    advice = run("tune", study, "--model", "logistic", "--trials", 2).err.split("Use it with: ")[1]
    assert "Score" in run("predict", study, "--model", "logistic", "--folds", 3, *advice.split()).out


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["audit", "missing.csv"], "missing.csv"),
        (["adit"], "no command"),
        (["audit", ""], "path is empty"),
        (["audit", "LOG", "--threshold", "high"], "--threshold"),
        (["audit", "LOG", "--by", "height"], "height"),
        (["audit", "LOG", "--columns", "score=nope"], "nope"),
        (["audit", "LOG", "--out", "LOG"], "overwrite"),
        (["scan", "LOG", "--seed", "-1"], "seed"),
        (["report", "LOG", "--band", "5"], "band"),
        (["audit", "LOG", "--model", "kernel"], "needs a study"),
        (["compare", "LOG"], "predictions table"),
        (["recommend", "demo"], "--persona"),
        (["predict", "demo", "--model", "forest"], "forest"),
    ],
)
def test_bad_input_is_one_message_and_status_2(run, log, words, named):
    result = run(*(log if word == "LOG" else word for word in words), status=2)
    assert named in result.err.splitlines()[-1]
    assert (result.out, result.err.count("adscore: ")) == ("", 1)


def test_output_never_lands_among_the_input(run, study):
    before = (study / "responses.csv").read_bytes()
    run("audit", study, "--out", study / "responses.csv", status=2)
    assert (study / "responses.csv").read_bytes() == before


def test_an_audit_imports_nothing_heavy(log):
    code = f"import sys, adscore.cli as c; c.main(['audit', {str(log)!r}]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"sklearn", "streamlit", "plotly", "scipy.stats"} & set(loaded)


def test_the_server_can_listen_before_pandas_loads():
    code = "import sys, adscore.cli.dashboard, app; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd=ROOT)
    assert "pandas" not in done.stdout.split()


def test_the_dashboard_listens_on_loopback_unless_asked():
    assert {"--server.address=127.0.0.1", "--browser.gatherUsageStats=false"} <= set(
        flags(dashboard_parser().parse_args([]))
    )
    served = flags(dashboard_parser().parse_args(["--host", "0.0.0.0", "--allow-host", "ads.example.com"]))
    assert "--server.allowedHosts=ads.example.com" in served
    assert "--server.allowedHosts=*" not in served


@pytest.mark.slow
def test_the_report_reproduces_itself(run, study, monkeypatch):
    monkeypatch.chdir(study.parent)

    def report(*words):
        run(*words)
        page = (study.parent / "adscore-report.html").read_text().split("</head>")[1]
        return re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}", "", page)

    first = report("report", "study", "--folds", 3, "--age-bands", 30, "--band", 0.05, "--click-from", 3)
    assert "Synthetic data" in first
    assert not any(person in first for person in adscore.load_study(study).people["person"])
    assert report(*shlex.split(re.search(r"<code>adscore (.*?)</code>", first)[1])) == first


def test_the_report_leaves_out_people_and_small_groups(run, tmp_path, make_log):
    table = make_log(80, men_scores=2).assign(person=lambda t: "someone-" + t["person"])
    table.loc[table["person"].isin(["someone-p1", "someone-p2"]), ["gender", "region"]] = "rare-group"
    table.assign(email=table["person"] + "@example.com").to_csv(tmp_path / "log.csv", index=False)
    run("report", tmp_path / "log.csv", "--out", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Men are" in page
    assert "rare-group" not in page
    assert "someone-" not in page


def test_commands_that_fit_no_model_take_the_shop_too(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["diff", "shop", "--models", "score_old", "score", "--answer"]) == 0
    assert json.loads(capsys.readouterr().out)["answer"]["verdict"] == "yes"
    assert main(["schema", "shop"]) == 0
    assert json.loads(capsys.readouterr().out)["describes"]["region"] == "people"
