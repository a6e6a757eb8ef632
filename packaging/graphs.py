"""Exports the networks' graphs, without weights, from the `transformers` library's own modules.

    pip install torch transformers onnx && python packaging/graphs.py

Each weight is left open, under its name in the published file.
"""

import io
from pathlib import Path

import onnx
import torch
from torch.nn.functional import max_pool2d, pad
from transformers import Dinov2Config, Dinov2Model, ResNetConfig, ResNetModel
from transformers.models.resnet.modeling_resnet import ResNetConvLayer, ResNetShortCut

DESCRIPTORS = Path(__file__).resolve().parents[1] / "src" / "fplive" / "descriptors"
OPSET = 16  # spells out the layer normalisation, which ONNX Runtime 1.28 then does faster
PICTURE = {2: "height", 3: "width"}
# Parts of a weight's name in `transformers`, and in the published file.
DINO_NAMES = {
    "attention.q_proj": "attention.attention.query",
    "attention.k_proj": "attention.attention.key",
    "attention.v_proj": "attention.attention.value",
    "attention.o_proj": "attention.output.dense",
}
RESNET_NAMES = {
    "stem.embedder.convolution": "conv1",
    "stages.0.layers": "layer1",
    "stages.1.layers": "layer2",
    "layer.0.convolution": "conv1",
    "layer.1.convolution": "conv2",
    "shortcut.convolution": "downsample.0",
}


class DinoBlocks(torch.nn.Module):
    """Six blocks of DINOv2-small, on the grey patches that it is given."""

    def __init__(self) -> None:
        super().__init__()
        config = Dinov2Config(
            hidden_size=384,
            num_attention_heads=6,
            num_hidden_layers=6,
            image_size=518,
            num_channels=1,
            use_mask_token=False,
            attn_implementation="eager",
        )
        model = Dinov2Model(config)
        self.embeddings, self.encoder = model.embeddings, model.encoder

    def forward(self, patches: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        """`places` number the published grid of 37 x 37 positions, row by row."""
        first, positions = self.embeddings.cls_token, self.embeddings.position_embeddings
        # The projection's convolution as a product, which the runtime does several times as fast.
        projection = self.embeddings.patch_embeddings.projection
        tokens = patches @ projection.weight.flatten(1).T + projection.bias
        tokens = tokens + positions.index_select(1, places + 1)
        tokens = torch.cat([first + positions[:, :1], tokens], 1)
        for block in self.encoder.layer:
            tokens = block(tokens)
        return tokens[0, 1:]


class ResnetStages(torch.nn.Module):
    """Two stages of ResNet-18, with each batch normalisation folded into its convolution."""

    def __init__(self) -> None:
        super().__init__()
        config = ResNetConfig(
            num_channels=1, hidden_sizes=[64, 128], depths=[2, 2], layer_type="basic"
        )
        model = ResNetModel(config)
        self.stem, self.stages = model.embedder, model.encoder.stages
        for layer in list(self.modules()):
            if isinstance(layer, ResNetConvLayer | ResNetShortCut):
                layer.normalization = torch.nn.Identity()
                convolution = layer.convolution
                convolution.bias = torch.nn.Parameter(torch.zeros(convolution.out_channels))

    def forward(self, picture: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Off the finger each convolution reads zero, as it would beyond a picture's edge."""
        masks = {64: max_pool2d(mask, 4), 128: max_pool2d(mask, 8)}
        for layer in self.stages.modules():
            if isinstance(layer, torch.nn.Conv2d):
                layer.register_forward_pre_hook(
                    lambda own, given: given[0] * masks[own.in_channels]
                )
        # The stem also sees the ring of blank glass around the picture.
        values = self.stem(pad(picture, [4] * 4))[..., 1:-1, 1:-1]
        for stage in self.stages:
            values = stage(values)
        return values[0].permute(1, 2, 0)


def export(
    module: torch.nn.Module,
    inputs: dict[str, tuple[torch.Tensor, dict[int, str]]],
    names: dict[str, str],
) -> onnx.ModelProto:
    """`inputs` gives each an example and its free axes. The weights become further inputs."""
    with torch.no_grad():
        for weight in module.parameters():
            weight.normal_()  # the exporter would merge weights that are equal
    buffer = io.BytesIO()
    torch.onnx.export(
        module.eval(),
        tuple(example for example, _ in inputs.values()),
        buffer,
        input_names=list(inputs),
        output_names=["responses"],
        dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
        export_params=False,
        do_constant_folding=False,
        opset_version=OPSET,
        dynamo=False,
    )
    model = onnx.load_from_string(buffer.getvalue())

    def published(name: str) -> str:
        for ours, theirs in names.items():
            name = name.replace(ours, theirs)
        return name

    renamed = {each.name: published(each.name) for each in model.graph.input}
    for each in model.graph.input:
        each.name = renamed[each.name]
    for node in model.graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    return model


def with_outside_weights(model: onnx.ModelProto, inputs: int) -> onnx.ModelProto:
    """Turns the weights into constants that the runtime is handed, so scoring needs no `onnx`."""
    for each in model.graph.input[inputs:]:
        shape = [axis.dim_value for axis in each.type.tensor_type.shape.dim]
        weight = model.graph.initializer.add(name=each.name, dims=shape)
        weight.data_type, weight.data_location = weight.FLOAT, weight.EXTERNAL
        weight.external_data.add(key="location", value=each.name)
    del model.graph.input[inputs:]
    return model


if __name__ == "__main__":
    dino = {
        "patches": (torch.zeros(7, 14 * 14), {0: "places"}),
        "places": (torch.arange(7), {0: "places"}),
    }
    resnet = {name: (torch.zeros(1, 1, 48, 64), PICTURE) for name in ("picture", "mask")}
    for name, graph in {
        "dino": export(DinoBlocks(), dino, DINO_NAMES),
        "resnet": with_outside_weights(export(ResnetStages(), resnet, RESNET_NAMES), len(resnet)),
    }.items():
        (DESCRIPTORS / name / "weightless.onnx").write_bytes(graph.SerializeToString())
