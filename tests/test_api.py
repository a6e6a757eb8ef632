import io

import numpy as np
import pytest

import fplive
from fplive.images.loading import load_grey


def test_a_result_is_true_only_for_a_live_print(models, live, fake):
    results = fplive.Detector(1, models).score_many([live, fake, np.zeros((99, 99), np.uint8)])
    assert [bool(result) for result in results] == [True, False, False]


@pytest.mark.parametrize("kind", ["array", "file", "path"])
def test_a_loop_that_reuses_one_buffer_gets_each_frames_own_result(
    tmp_path, models, live, fake, kind
):
    def camera():
        pixels, file = np.empty_like(load_grey(live)), io.BytesIO()
        for path in [fake, live] * 20:
            pixels[:] = load_grey(path)
            file.seek(0)
            file.truncate(file.write(path.read_bytes()))
            (tmp_path / "latest.png").write_bytes(path.read_bytes())
            yield {"array": pixels, "file": file, "path": tmp_path / "latest.png"}[kind]

    detector = fplive.Detector(1, models)
    assert list(detector.score_many(camera())) == [detector.score(fake), detector.score(live)] * 20
    verified = detector.verify_many([live] * 40, camera())
    assert [each.liveness.accepted for each in verified] == [False, True] * 20
    np.testing.assert_array_equal(
        list(fplive.extract(camera(), "lbp")), list(fplive.extract([fake, live], "lbp")) * 20
    )


def test_one_string_is_not_taken_for_many_fingers(tmp_path, models, live):
    detector, images = fplive.Detector(1, models), [live] * 2
    for call in (
        lambda: detector.score_many(images, "R1"),
        lambda: detector.verify_many(images, images, fingers="R1"),
        lambda: fplive.adapt(1, images, "R1", models=models),
    ):
        with pytest.raises(TypeError, match="a name for each image"):
            call()


def test_a_wrong_type_raises_and_a_bad_image_does_not(models):
    for call in (fplive.Detector(1, models).score_many, fplive.extract):
        with pytest.raises(TypeError, match="not NoneType"):
            list(call([None]))
    [error] = fplive.extract([b"no image"])
    assert isinstance(error, fplive.CannotJudgeError)
