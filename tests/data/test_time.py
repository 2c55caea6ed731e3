import datetime

import numpy as np
import pandas as pd
import pytest

STEPS = np.array([8, 9, 10, 13, 14])
DATES = pd.Timestamp("2023-12-22") + pd.to_timedelta(STEPS, unit="D")
QUARTERS = pd.PeriodIndex([pd.Period("1999Q3") + step for step in STEPS])
WAVES = [f"wave {step}" for step in range(20)]


def at(visits, times):
    """The table with five given times for each subject, shuffled."""
    return visits.assign(week=pd.Series(times).iloc[visits["week"]].set_axis(visits.index)).sample(
        frac=1, random_state=1
    )


@pytest.mark.parametrize(
    "times",
    [
        STEPS,
        STEPS / 10,
        STEPS + 41_200,
        STEPS.astype(str),
        pd.array(STEPS, dtype="UInt8"),
        pd.Categorical(STEPS),
        pd.Categorical.from_codes(STEPS, WAVES, ordered=True),
        DATES,
        DATES.as_unit("s"),
        DATES.tz_localize("Europe/Paris"),
        DATES.date,
        pd.Series(DATES.to_pydatetime(), dtype=object),
        DATES.strftime("%Y%m%d").astype(int),
        *[DATES.strftime(spelling) for spelling in ("%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%dT08:00+01:00")],
        *[DATES.strftime(spelling) for spelling in ("%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%d %b %Y")],
        pd.to_timedelta(STEPS, unit="min"),
        pd.Series([datetime.timedelta(hours=int(step)) for step in STEPS], dtype=object),
        [datetime.time(step) for step in STEPS],
        QUARTERS,
        QUARTERS.astype(object),
        QUARTERS.astype(str),
    ],
)
def test_every_kind_of_time_gives_the_same_order_and_breaks(visits, read, times):
    panel = read(at(visits, times))
    np.testing.assert_array_equal(panel.y, visits[["pain", "sleep"]])
    assert panel.position.tolist() == [0, 1, 2, 0, 1] * 8


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "01/03/2024", "02/03/2024", "03/03/2024", "01/04/2024"], "day or the month first"),
        (["13/02/2024", "02/14/2024", "15/02/2024", "16/02/2024", "17/02/2024"], "'02/14/2024' in 8 rows"),
        (DATES.strftime("%d/%m/%y"), "date_format="),
        (DATES.strftime("%H:%M"), "date_format="),
        ([*DATES.astype(str)[:4], "."], r"na_values=\['.'\]"),
        ([*DATES.astype(str)[:4], "2024-02-01 08:00+01:00"], "time zone"),
        (DATES.strftime("%y%m%d").astype(int), "format='%y%m%d'"),
        ([199910, 199911, 199912, 200001, 200002], "format='%Y%m'"),
        (["0,5", "1", "1,5", "2", "2,5"], "decimal=','"),
        (WAVES[8:13], "order is unknown"),
        (pd.Categorical(WAVES[8:13], ordered=True), "alphabetical order"),
        ([0, 1, 2, 3, np.inf], "infinite"),
    ],
)
def test_ambiguous_times_are_refused(visits, read, times, message):
    with pytest.raises(ValueError, match=message):
        read(at(visits, times))


@pytest.mark.parametrize("max_gap", [3, "3D", "72h", datetime.timedelta(days=3), np.timedelta64(3, "D")])
def test_max_gap_may_be_a_duration(visits, read, max_gap):
    assert read(at(visits, DATES), max_gap=max_gap).position[:5].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("times", "max_gap"),
    [
        (np.arange(5) * 0.1 + 0.7, 0.1),
        (pd.date_range("2024-03-01", periods=5, freq="s"), "1s"),
        (pd.date_range("2024-10-25", periods=5, freq="D", tz="Europe/Paris"), "1D"),
        (pd.date_range("2024-10-27", periods=5, freq="h", tz="Europe/Paris"), "1h"),
    ],
)
def test_rounding_and_clock_changes_break_nothing(visits, read, times, max_gap):
    panel = read(at(visits, times), max_gap=max_gap)
    assert panel.position[:5].tolist() == [0, 1, 2, 3, 4]
    assert "previous visit" not in panel.account.lag_meaning


@pytest.mark.parametrize(
    ("times", "max_gap", "message"),
    [
        (STEPS, "3D", "no dates"),
        (DATES, "3", "no duration"),
        (STEPS, 0, "above 0"),
        (STEPS, np.nan, "above 0"),
    ],
)
def test_bad_max_gap_is_refused(visits, read, times, max_gap, message):
    with pytest.raises(ValueError, match=message):
        read(at(visits, times), max_gap=max_gap)


def test_unequal_steps_are_explained(visits, read):
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta([0, 2, 6, 9, 12], unit="h")
    assert "2 to 4 hours earlier (median 3)" in read(at(visits, times)).account.lag_meaning


@pytest.mark.parametrize(
    ("times", "parts"),
    [
        (QUARTERS, ["quarter", "year"]),
        (DATES, ["year", "month", "day"]),
        (pd.period_range("2020-11", periods=5, freq="M"), ["year", "month"]),
    ],
)
def test_calendar_columns_make_one_time(visits, read, assert_same_panel, times, parts):
    table = at(visits, times)
    table = table.assign(**{part: getattr(table["week"].dt, part) for part in parts})
    assert_same_panel(read(table, time=parts), read(table))


def test_other_lists_of_columns_are_refused(visits, read):
    with pytest.raises(ValueError, match="segment="):
        read(visits, time=["week", "dose"])
    with pytest.raises(ValueError, match="from 1 to 4"):
        read(visits.assign(year=2000, quarter=visits["week"]), time=["year", "quarter"])


@pytest.mark.parametrize(
    ("times", "segments"),
    [
        ([0, 1, 2, 0, 1], [9, 9, 9, 10, 10]),
        ([9, 12, 15, 9.1, 12.1], list("aaabb")),
        (range(5), list("zzzaa")),
        ([0, 1, 2, 0, 1], ["31/01/2024"] * 3 + ["01/02/2024"] * 2),
    ],
)
def test_no_lag_crosses_a_segment_whether_or_not_time_restarts(visits, read, times, segments):
    panel = read(at(visits.assign(day=segments * 8), times), segment="day", max_gap=np.inf)
    np.testing.assert_array_equal(panel.y, visits[["pain", "sleep"]])
    assert panel.position.tolist() == [0, 1, 2, 0, 1] * 8
