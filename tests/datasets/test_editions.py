import pytest
from helpers import refusal

from fplive.cli.options import Parser
from fplive.cli.roots import add_root_options, names_root, open_root, root_words
from fplive.datasets.editions import find_sensors
from fplive.datasets.labelled import read_dataset
from fplive.errors import SetupError


def lay_out(root, *sensors, inside=("Live", "Fake/Latex")):
    for sensor in sensors:
        for folder in inside:
            (root / sensor / folder).mkdir(parents=True)
            (root / sensor / folder / "1_1.png").touch()
    return root


def numbered(root, *arguments, **options):
    sensors = find_sensors(root, *arguments, **options).sensors
    return {s.number: s.folder.relative_to(root).as_posix() for s in sensors}


@pytest.mark.parametrize(
    ("folder", "edition", "number"),
    [
        ("Training/GreenBit", 2025, 1),
        ("greenbit_train", 2021, 1),
        ("testGreenBit", 2017, 1),
        ("Green Bit/Training", 2019, 1),
        ("Digital_Persona", 2021, 2),
        ("LivDet2021 - DERMALOG (training set)", 2021, 3),
        ("Dermalog", 2025, 2),
        ("unknown_2", 2025, 4),
        ("BiometrikaTrain", 2009, 3),
        ("BiometrikaTrain", 2013, 1),
        ("CrossMatchTrain", 2013, 3),
        ("DigitalTrain", 2011, 2),
        ("ItaldataTrain", 2011, 3),
    ],
)
def test_a_sensor_gets_its_editions_number_however_it_is_spelt(tmp_path, folder, edition, number):
    assert numbered(lay_out(tmp_path, folder), edition) == {number: folder}


def test_subject_folders_and_live_only_sensors(tmp_path):
    lay_out(tmp_path, "GreenBit", inside=("1_20_M/Live", "1_20_M/Fake", "2_31_F/Live"))
    lay_out(tmp_path, "Unknown1", inside=("11_0_19/LIVE",))
    lay_out(tmp_path, "Unknown2", inside=("scans",))
    with pytest.raises(SetupError, match=r"Unknown2.*--skip"):
        find_sensors(tmp_path, 2025)
    root = find_sensors(tmp_path, 2025, skip=["Unknown2"])
    found = [(s.name, s.live, s.fakes, s.live_only) for s in root.sensors]
    assert found == [("GreenBit", 2, 1, False), ("Unknown1", 1, 0, True)]
    assert [len(read_dataset(s.folder).items) for s in root.sensors] == [3, 1]
    assert root.missing == {2: "Dermalog", 4: "Unknown2"}
    assert root.notes == ["skipped 1 image: Unknown2"]
    assert numbered(tmp_path / "GreenBit", 2025) == {1: "."}


@pytest.mark.parametrize("fakes", ["Gummy/1_1.png", "1_1.png", "Fake/1_1.raw", "Spoofs.zip"])
def test_fakes_that_are_not_understood_make_no_sensor_live_only(tmp_path, fakes):
    path = lay_out(tmp_path, "GreenBit", inside=("Live",)) / "GreenBit" / fakes
    path.parent.mkdir(exist_ok=True)
    path.touch()
    assert "--skip" in refusal("train", tmp_path, "--edition", 2025, cwd=tmp_path)
    [sensor] = find_sensors(tmp_path, 2025, skip=["GreenBit/" + fakes.split("/")[0]]).sensors
    assert sensor.live_only


def test_sets_that_are_left_out_need_no_classes(tmp_path):
    lay_out(tmp_path, "DigitalTest", "Old", inside=("Live", "Gummy"))
    lay_out(tmp_path, "DigitalTrain")
    assert numbered(tmp_path, 2011, {"Old": None}) == {2: "DigitalTrain"}
    with pytest.raises(SetupError, match=r"DigitalTest.Gummy"):
        find_sensors(tmp_path, 2011, {"Old": None}, "test")
    assert numbered(tmp_path, 2011, {"Old": None}, "test", skip=["Gummy"]) == {2: "DigitalTest"}


@pytest.mark.parametrize("folder", ["GreenBit2", "GreenBit_old", "Green", "Unknown", "Orcanthus"])
def test_a_name_that_matches_nothing_is_never_guessed(tmp_path, folder):
    lay_out(tmp_path, "Dermalog", folder)
    with pytest.raises(SetupError, match=f"no dataset number for {folder}: .*--map FOLDER=N"):
        find_sensors(tmp_path, 2025)
    assert numbered(tmp_path, 2025, {folder: 1}) == {1: folder, 2: "Dermalog"}
    assert numbered(tmp_path, 2025, {f"{tmp_path / folder}/": None}) == {2: "Dermalog"}


def test_an_edition_with_unknown_numbers_asks_for_them(tmp_path):
    lay_out(tmp_path, "GreenBit", "Acme_train")
    with pytest.raises(SetupError, match="numbers of LivDet 2023 are not known"):
        find_sensors(tmp_path, 2023)
    sensors = find_sensors(tmp_path, 2023, {"green_bit": 2, "Acme": 7}).sensors
    assert [(s.number, s.name) for s in sensors] == [(2, "GreenBit"), (7, "Acme")]


def test_training_and_test_sets_side_by_side_are_never_mixed(tmp_path):
    lay_out(tmp_path, "BiometrikaTrain", "BiometrikaTest", "Testing/Sagem")
    assert numbered(tmp_path, 2011) == {1: "BiometrikaTrain"}
    assert numbered(tmp_path, 2011, role="test") == {1: "BiometrikaTest", 4: "Testing/Sagem"}


@pytest.mark.parametrize("folder", ["Latest", "Testudo", "Test_rig", "Testing/Acme"])
def test_a_mapping_wins_over_a_name_like_a_test_sets(tmp_path, folder):
    lay_out(tmp_path, "GreenBit_train", folder)
    assert numbered(tmp_path, 2025, {folder: 3}) == {1: "GreenBit_train", 3: folder}


def test_a_role_inside_a_word_is_none(tmp_path):
    lay_out(tmp_path, "greenbittrain", "greenbittest", "Latest")
    message = refusal("train", tmp_path, "--edition", 2025, cwd=tmp_path)
    assert "no dataset number for Latest:" in message
    sensors = find_sensors(tmp_path, 2025, {"Latest": 3}).sensors
    assert [sensor.label for sensor in sensors] == ["1 GreenBit", "3 Latest"]


def test_a_mapping_never_mixes_a_sensors_two_sets(tmp_path):
    lay_out(tmp_path, "Training/Latest", "Testing/Latest", "acmetrain", "acmetest", "Testing/New")
    lay_out(tmp_path, "OldTrain", "OldTest")
    mapped = {"Latest": 1, "acme": 2, "OldTrain": 3, "OldTest": 3, "New": 4}
    assert numbered(tmp_path, None, mapped) == {1: "Training/Latest", 2: "acmetrain", 3: "OldTrain"}
    tested = numbered(tmp_path, None, mapped, "test")
    assert tested == {1: "Testing/Latest", 2: "acmetest", 3: "OldTest", 4: "Testing/New"}


@pytest.mark.parametrize(
    ("mapped", "message"),
    [({"Dermalog": 1}, "are both dataset 1"), ({"Dermalok": 3}, "Dermalok, which is no sensor")],
)
def test_a_wrong_mapping_is_refused(tmp_path, mapped, message):
    with pytest.raises(SetupError, match=message):
        find_sensors(lay_out(tmp_path, "GreenBit", "Dermalog"), 2025, mapped)


def test_the_options_show_the_mapping(tmp_path, capsys):
    lay_out(lay_out(tmp_path, "GreenBit", "Old"), "a=b", inside=("Live",))
    parser = Parser("liveness train", None)
    add_root_options(parser)
    assert not names_root(parser.parse_args([]))
    options = parser.parse_args(["--edition", "2025", "--map", "a=b=3", "--map", "Old=skip"])
    options.skip = ["scans"]
    open_root(tmp_path, options, "train")
    lines = [" ".join(line.split()) for line in capsys.readouterr().err.splitlines()]
    assert f"3 a=b {tmp_path / 'a=b'} 1 none: live only" in lines
    assert "There is no folder for dataset 2 of LivDet 2025, Dermalog." in lines
    words = ["--edition", 2025, "--map=a=b=3", "--map=Old=skip", "--skip=scans"]
    assert root_words(options) == words
    with pytest.raises(SetupError, match="is not FOLDER=N"):
        parser.parse_args(["--map", "GreenBit"])
