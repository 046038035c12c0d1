"""`eigenlens monitor`."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_runner import EXAMPLES

import eigenlens as el
from eigenlens.cli import main


@pytest.fixture(autouse=True)
def plant(command):
    for part in ("normal", "new"):
        Path(f"{part}.csv").write_text((EXAMPLES / f"simulated_plant_{part}.csv").read_text())
    pd.read_csv("new.csv")[:80].to_csv("calm.csv", index=False)


def test_an_alarm_has_its_own_status_and_names_the_sensor(capsys):
    assert main(["monitor", "normal.csv", "new.csv", "--scale", "--json", "-o", "out.csv"]) == 3
    result, table = json.loads(capsys.readouterr().out), pd.read_csv("out.csv")
    check = el.monitor("normal.csv", scale=True).check("new.csv")
    assert result["alarm"]
    assert result["flagged"]["row"] == (np.flatnonzero(check.flagged) + 1).tolist()
    first = result["episodes"][0]
    assert (first["start"], first["suspects"]) == (check.episodes[0].start + 1, ["outlet_temp"])
    assert first["start_time"] == table["time"][first["start"] - 1]
    assert table["time"].equals(pd.read_csv("new.csv")["time"])
    assert table["flagged"].tolist() == check.flagged.tolist()
    assert set(table["suspect"][110:130]) == {"outlet_temp"}
    np.testing.assert_allclose(table["q"], check.q)


def test_a_row_flagged_by_chance_fails_only_a_strict_job(command):
    line = "monitor normal.csv calm.csv --scale --alpha 0.1"
    assert re.search("No alarm: [1-9] of 80 rows", command.text(line))
    assert main([*line.split(), "--strict"]) == 3


def test_a_saved_monitor_takes_one_row_with_its_columns_in_any_order(command):
    command.text("monitor normal.csv --scale --save plant.npz")
    pd.read_csv("new.csv").iloc[125:126, ::-1].to_csv("one.csv", index=False)
    assert main(["monitor", "plant.npz", "one.csv"]) == 3
    assert not command.notices
    fresh = el.monitor("normal.csv", scale=True)
    assert el.load("plant.npz").check("one.csv").q == pytest.approx(fresh.check("new.csv").q[125])


def test_apply_scores_rows_with_the_components_of_a_saved_monitor(command):
    command.text("monitor normal.csv --scale --save plant.npz")
    command.text("apply plant.npz new.csv -o scores.csv")
    monitor, scores = el.load("plant.npz"), pd.read_csv("scores.csv").filter(like="PC")
    t2 = (scores**2 / monitor.model.variances).sum(axis=1)
    np.testing.assert_allclose(t2, monitor.check("new.csv").t2)
    assert "eigenlens monitor" in command.refusal("apply plant.npz new.csv -o s.csv --alpha 0.1")


def test_parts_of_a_date_are_neither_monitored_nor_name_rows(command):
    for name, month in (("normal.csv", 6), ("calm.csv", 7)):
        table = pd.read_csv(name)
        parts = {"year": 2013, "Month": month, "day": table.index // 24, "hour": table.index % 24}
        pd.DataFrame(parts).join(table).to_csv(name, index=False)
    text = command.text("monitor normal.csv calm.csv --scale --alpha 0.1")
    assert "Set aside (clock): Month, day, hour" in text
    assert "No alarm" in text
    assert any(f"The worst is {time}," in text for time in table["time"])


def test_an_alarm_for_one_far_row_says_so(capsys):
    table = pd.read_csv("calm.csv")
    table.loc[5, "flow"] *= 3
    table.to_csv("calm.csv", index=False)
    assert main(["monitor", "normal.csv", "calm.csv", "--scale"]) == 3
    text = capsys.readouterr().out
    assert "Alarm: 1 episode that chance does not explain" in text
    assert re.search(f"Episode 1: {table['time'][5]}, .* suspect flow", text)


def test_preprocessing_is_stated_and_frozen(command):
    text = command.text("monitor normal.csv calm.csv --scale --preprocess log --save m.npz")
    assert "columns, log, scaled to unit variance" in text
    assert "give --preprocess with" in command.refusal("monitor m.npz calm.csv --preprocess log")


def test_a_dead_sensor_is_named_and_is_no_alarm(command):
    pd.read_csv("calm.csv").assign(flow=None).to_csv("dead.csv", index=False)
    result = command.json("monitor normal.csv dead.csv --scale --robust")
    assert result["n_missing"] == 80
    assert "No values at all, so not checked: flow." in result["cautions"]


def test_names_stay_text_in_the_report_and_the_table():
    for name in ("normal.csv", "new.csv"):
        Path(name).write_text(Path(name).read_text().replace("outlet_temp", "=<b>$x$"))
    main(["monitor", "normal.csv", "new.csv", "--scale", "--report", "r.html", "-o", "out.csv"])
    page = Path("r.html").read_text()
    assert "Most to blame: =&lt;b&gt;$x$ in" in page
    assert "<b>$x$" not in page
    assert ",=<b>" not in Path("out.csv").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model.npz new.csv", "holds components but no limits"),
        ("cut.npz new.csv", "cut.npz is truncated or damaged"),
        ("plant.npz", "name a file of new rows"),
        ("plant.npz new.csv --alpha 0.1", "frozen; give --alpha"),
        ("plant.npz new.csv --save plant.npz", "also an input"),
        ("normal.csv new.csv -o new.csv", "also an input"),
        ("normal.csv iris.csv --save m.npz", "lacks 'flow'"),
        ("normal.csv new.csv --report r.pdf", ".html"),
    ],
)
def test_refusals(command, line, message):
    el.pca("normal.csv").save("model.npz")
    el.monitor("normal.csv").save("plant.npz")
    Path("cut.npz").write_bytes(Path("plant.npz").read_bytes()[:2000])
    assert message in command.refusal(f"monitor {line}")
