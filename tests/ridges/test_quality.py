import cv2
import numpy as np
import pytest
from helpers import liveness, rows_of, score, write_list
from PIL import Image

from fplive import Advice, Detector, make_template, match
from fplive.files import output_types
from fplive.images.loading import load_grey
from fplive.ridges.quality import MIN_ENROLMENT_QUALITY


def noise(image, sigma):
    field = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(image.shape), (0, 0), sigma)
    return field / field.std()


def inked(image, share):
    glass = float(np.percentile(image, 95))
    return (glass - (glass - image) * share).clip(0, 255).astype(np.uint8)


def dry(image):
    return inked(image, (0.2 + 0.6 * noise(image, 1.5)).clip(0, 1))


def wet(image):
    thick, pools = (cv2.erode(image, np.ones((side, side))) for side in (3, 9))
    return (thick + (0.8 + 0.3 * noise(image, 8)).clip(0, 1) * (1.0 * pools - thick)).astype("u1")


def smeared(image):
    return cv2.blur(image, (1, 15))


def tip(image):
    rows, columns = np.indices(image.shape)
    return inked(image, np.hypot(rows - rows.mean(), columns - columns.mean()) < 45)


def residue(image):
    return inked(image, 0.15)


def blank(image):
    return np.full_like(image, 220)


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (dry, Advice.PRESS_HARDER),
        (wet, Advice.DRY_THE_FINGER),
        (smeared, Advice.HOLD_STILL),
        (tip, Advice.COVER_MORE),
        (residue, Advice.CLEAN_THE_GLASS),
        (blank, Advice.COVER_MORE),
    ],
)
def test_a_poor_probe_gets_its_advice_from_every_call(models, live, fault, advice):
    detector, probe = Detector(1, models), fault(load_grey(live))
    results = detector.score(probe), detector.verify(live, probe), match(live, probe)
    for result in (*results, make_template(probe)):
        assert result.advice is advice
        assert 0 <= result.quality < MIN_ENROLMENT_QUALITY


def test_a_good_probe_gets_none_whatever_the_template(models, live):
    detector, poor = Detector(1, models), blank(load_grey(live))
    for result in (detector.score(live), detector.verify(poor, live), match(poor, live)):
        assert result.advice is None
        assert MIN_ENROLMENT_QUALITY <= result.quality <= 100


def test_what_is_no_image_has_no_quality(models, live):
    for result in (Detector(1, models).score(b"text"), match(live, b"text")):
        assert (result.quality, result.advice) == (None, None)


def test_quality_hardly_depends_on_resolution(live):
    fine = cv2.resize(load_grey(live), None, None, 2, 2, cv2.INTER_CUBIC)
    assert make_template(fine).quality == pytest.approx(make_template(live).quality, abs=15)


def test_the_sheets_end_in_quality_and_advice(tmp_path, models, live):
    Image.fromarray(blank(load_grey(live))).save(tmp_path / "blank.png")
    probes = write_list(tmp_path / "p.txt", [live, "blank.png", "missing.png"])
    templates = write_list(tmp_path / "t.txt", [live] * 3)
    sheets = [score(tmp_path, probes, "--models", models)]
    for name, call in {
        "m.csv": ("match", templates, probes, "m.txt"),
        "v.csv": (1, templates, probes, "l.txt", "i.txt", "--models", models),
    }.items():
        liveness(*call, "--details", name, cwd=tmp_path)
        sheets.append(rows_of(tmp_path / name))
    for rows in sheets:
        good, empty, missing = (list(row.items())[-2:] for row in rows)
        assert int(good[0][1]) >= MIN_ENROLMENT_QUALITY
        assert empty == [("quality", "0"), ("advice", "cover more of the glass")]
        assert missing == [("quality", ""), ("advice", "")]


def test_a_sheet_without_them_is_still_replaceable(tmp_path):
    (tmp_path / "m.csv").write_bytes("line,template,probe,match,reason\r\n".encode("utf-8-sig"))
    assert output_types.MATCH_DETAILS.recognises(tmp_path / "m.csv")
