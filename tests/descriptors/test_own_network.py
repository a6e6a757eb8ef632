"""A user's own network: the files that it may be, what it is shown, and what is refused."""

import numpy as np
import onnx
import pytest
from helpers import DRAWN, degrees, liveness, refusal, write_list
from onnxruntime.quantization import QuantType, quantize_dynamic
from random_networks import own_network

from fplive import CannotJudgeError, SetupError, extract, pictures
from fplive.datasets.labelled import read_dataset
from fplive.descriptors.banks import Banks
from fplive.descriptors.networks.runtime import Graph
from fplive.descriptors.registry import parse_descriptor
from fplive.liveness.bundle import load_bundle
from fplive.ridges.mask import find_finger
from fplive.training.recipe import Recipe
from fplive.training.samples import Sampler
from fplive.training.synthetic import synthetic_print

FIXED = 1, 1, 96, 128
POOLED = ("GlobalAveragePool", [], {})
VECTOR = [POOLED, ("Flatten", [], {})]
LAST = ("Transpose", [], {"perm": [0, 2, 3, 1]})
TOKENS = [LAST, ("Reshape", ["tokens"], {}), ("Pad", ["class"], {})]
TOKEN_SHAPES = {"tokens": [1, -1, 6], "class": [0, 1, 0, 0, 0, 0]}


@pytest.fixture
def saved(tmp_path):
    def save(model):
        onnx.save(model, tmp_path / "mine.onnx")
        return Banks(tmp_path / "mine.onnx")

    return save


@pytest.fixture
def described(saved):
    def describe(model, spec="onnx", image=None):
        finger = find_finger(synthetic_print(1, 1, True) if image is None else image)
        return parse_descriptor(spec, saved(model)).describe(finger)

    return describe


@pytest.mark.parametrize("size", [("h", "w"), (96, 128), ("h", 64)])
def test_every_layout_of_one_network_gives_the_same_features(described, size):
    expected = described(own_network(("n", 1, *size)))
    assert expected.shape == (1, 12)
    for model in (
        own_network((4, 3, *size)),
        own_network(("n", *size, 3), last=True),
        own_network((1, *size, 1), [LAST], last=True),
        own_network((1, 1, *size), [LAST]),
        own_network((1, 1, *size), dtype=np.float16),
        own_network((1, 1, *size), TOKENS, **TOKEN_SHAPES),
    ):
        np.testing.assert_allclose(described(model), expected, rtol=2e-3)


def whole_numbers(shape, most=127):
    """They span 8 bits, so that quantising them loses nothing."""
    return np.resize(np.float32([most, -127, 3, 40, -9]), shape)


def with_whole_weights(most=127, **constants):
    kernels, tail = whole_numbers((6, 1, 8, 8), most), [LAST, ("MatMul", ["matrix"], {})]
    return onnx.shape_inference.infer_shapes(own_network(tail=tail, kernels=kernels, **constants))


@pytest.mark.parametrize(("kind", "most"), [(QuantType.QInt8, 127), (QuantType.QUInt8, 128)])
def test_a_dynamically_quantised_network_multiplies_in_float32(tmp_path, described, kind, most):
    model = with_whole_weights(most, matrix=whole_numbers((6, 32), most))
    expected, path = described(model), tmp_path / "quantised.onnx"
    quantize_dynamic(model, path, weight_type=kind)
    quantised = onnx.load(path)
    assert {"ConvInteger", "MatMulInteger"} < {node.op_type for node in quantised.graph.node}
    np.testing.assert_allclose(described(quantised), expected, rtol=1e-5)


def test_weights_that_are_stored_in_8_bits_multiply_in_float32(described):
    expected = described(with_whole_weights(matrix=whole_numbers((6, 32))))
    model = with_whole_weights(stored=np.int8(whole_numbers((6, 32))), scale=np.float32(1))
    widening = onnx.helper.make_node("DequantizeLinear", ["stored", "scale"], ["matrix"])
    model.graph.node.insert(0, widening)
    np.testing.assert_allclose(described(model), expected, rtol=1e-5)


def test_bytes_are_plain_greys(described):
    plain = described(own_network(), "onnx:standard=no")
    np.testing.assert_allclose(described(own_network(dtype=np.uint8)), 255 * plain, rtol=1e-3)


@pytest.mark.parametrize(
    ("tail", "length"),
    [
        ([POOLED], 6),
        ([POOLED, ("Squeeze", [], {})], 6),
        ([*VECTOR, ("MatMul", ["two"], {})], 2),
        ([("ReduceMean", [], {"axes": [1, 2, 3], "keepdims": 0})], 1),
    ],
)
def test_a_vector_is_the_features_and_has_wedges_only_on_request(saved, tail, length):
    banks = saved(own_network(tail=tail, two=np.eye(6, 2, dtype=np.float32)))
    assert not Recipe.parse("onnx", banks=banks).halves
    recipe = Recipe.parse("onnx:halves=yes", banks=banks)
    assert (recipe.halves, str(recipe)) == (True, "onnx:halves=yes")
    wedges = recipe.heads[0].channel.describe_wedges(find_finger(synthetic_print(1, 1, True)), 2)
    assert np.unique(wedges, axis=0).shape == (8, length)


@pytest.mark.parametrize("spec", ["onnx", "onnx:standard=no", "onnx:log=yes"])
@pytest.mark.parametrize("size", [None, FIXED[2:]])
def test_pictures_are_what_training_shows_the_network(saved, test_set, spec, size):
    model = own_network(("n", 1, *(size or "hw")), VECTOR)
    items = read_dataset(test_set).items
    recipe = Recipe.parse(spec, banks=saved(model)).measured_on(items)
    [sample] = Sampler(recipe).read(items[:1], augment=False).usable
    name, live, windows = next(pictures(test_set, spec, size=size, jobs=1))
    assert (name, live) == (items[0].name, items[0].live)
    own = Graph(model.SerializeToString()).run({"x0": windows[:, None]}).mean(axis=0)
    [stage] = recipe.pipeline().head_stages
    np.testing.assert_allclose(sample.features[stage.output][0], own, rtol=1e-4)


def test_plain_greys_do_not_show_the_glass(described):
    image = np.pad(synthetic_print(2, 1, True), 32, constant_values=200)
    dirty = image.copy()
    dirty[4:20:5, 4:200:31] = 120
    model, spec = own_network(FIXED, VECTOR), "onnx:standard=no"
    np.testing.assert_array_equal(described(model, spec, dirty), described(model, spec, image))


def test_a_network_for_plain_greys_never_gives_features_that_are_not_finite(saved):
    model = own_network()
    model.graph.node[0].CopyFrom(onnx.helper.make_node("Sqrt", ["x0"], ["x1"]))
    model.graph.node[-1].op_type = "Abs"
    with pytest.raises(SetupError, match="write onnx:standard=no"):
        Recipe.parse("onnx", banks=saved(model))
    banks = Recipe.parse("onnx:standard=no", banks=saved(model)).banks
    with pytest.raises(CannotJudgeError, match="finite"):
        parse_descriptor("onnx", banks).describe(find_finger(synthetic_print(1, 1, True)))


def with_two_inputs():
    model = own_network()
    model.graph.input.append(onnx.helper.make_tensor_value_info("mask", 1, [1]))
    return model


UNFIT = {
    "custom operator 'mine.Magic'": own_network(tail=[("Magic", [], {"domain": "mine"})]),
    "does not open in ONNX Runtime": own_network(tail=[("Magic", [], {})]),
    "computes in 8 bits .QuantizeLinear": own_network(
        tail=[("QuantizeLinear", ["step"], {}), ("DequantizeLinear", ["step"], {})],
        step=np.float32(0.1),
    ),
    "has 2 inputs": with_two_inputs(),
    "takes tensor.int64": own_network(dtype=np.int64),
    "channels fixed at 1 or 3": own_network(("n", "c", "h", "w")),
    "sides from 16 to 1024": own_network((1, 1, 5000, 5000)),
    "not finite": own_network(tail=[("Log", [], {})]),
    "eval mode": own_network(tail=[("RandomUniformLike", [], {})]),
    "gives int64": own_network(tail=[*VECTOR, ("ArgMax", [], {"axis": 1})]),
    "not flattened": own_network(tail=[("Flatten", [], {})]),
    "at a fixed size": own_network(tail=[("Reshape", ["to"], {})], to=[1, 6, 28, 28]),
    "no grid of patches": own_network(FIXED, [("Reshape", ["to"], {})], to=[1, 36, 32]),
    "a vector, a map or tokens": own_network(tail=[("Unsqueeze", ["at"], {})], at=[1]),
    "no ONNX graph": onnx.ModelProto(),
}


@pytest.mark.parametrize("cause", UNFIT)
def test_an_unfit_graph_is_refused_with_the_cause(saved, cause):
    with pytest.raises(SetupError, match=cause) as caught:
        Recipe.parse("steered+onnx", banks=saved(UNFIT[cause]))
    assert "\n" not in str(caught.value)


def test_a_missing_network_is_refused(tmp_path):
    (tmp_path / "mine.pt").write_bytes(b"PK\3\4 weights")
    causes = {"": "holds 0 .onnx", "mine.onnx": "there is no file", "mine.pt": "no ONNX graph"}
    for name, cause in causes.items():
        with pytest.raises(SetupError, match=cause):
            extract([], "onnx", filters=tmp_path / name)
    with pytest.raises(SetupError, match="needs your network"):
        extract([], "onnx")


def test_weights_in_a_side_file_are_refused_with_a_remedy_that_works(tmp_path, monkeypatch, live):
    monkeypatch.chdir(tmp_path)
    onnx.save(own_network(), "mine.onnx", save_as_external_data=True, location="mine.onnx.data")
    line = refusal("train", "nowhere", *DRAWN, "--descriptor", "onnx", "--filters", "mine.onnx")
    assert "'mine.onnx.data'" in line
    exec(line.partition("in Python: ")[2])
    assert next(extract([live], "onnx", filters="whole.onnx")).shape == (1, 12)


def test_a_network_with_constant_output_gives_no_bundle(tmp_path, saved, small_set):
    saved(own_network(tail=[*VECTOR, ("Clip", ["one", "one"], {})], one=np.float32(1)))
    options = "--descriptor", "onnx:turns=no:varied=no:casts=no", "--filters", "mine.onnx"
    line = refusal("train", small_set, "--dataset", 1, *options, cwd=tmp_path)
    assert "not clearly better than chance" in line
    assert not list(tmp_path.rglob("*.fplive"))


def test_a_bundle_carries_the_network_to_every_form(tmp_path, saved, test_set, live, fake):
    saved(own_network((2, 96, 128, 3), VECTOR, last=True))
    network, models = tmp_path / "mine.onnx", ("--models", tmp_path)
    spec = "bsif:window=5:bits=6+onnx:turns=no:varied=no:casts=no"
    run = liveness("train", test_set, *DRAWN, "--descriptor", spec, "--filters", network, *models)
    assert "cross-validation flatters it" in run.stdout
    network.unlink()
    bundle = load_bundle(next(tmp_path.glob("*.fplive")))
    assert "from mine.onnx" in bundle.card.filters
    assert bundle.model.pipeline.networks  # by which the executable gets the runtime
    listing, scores = write_list(tmp_path / "list.txt", [live, fake]), tmp_path / "scores.txt"
    for call in (
        (listing, scores),
        (listing, listing, scores, tmp_path / "ims.txt"),
        (listing, scores, tmp_path / "embeddings.txt"),
    ):
        liveness(1, *call, *models)
        assert [degree >= 50 for degree in degrees(scores)] == [True, False]
        scores.unlink()
