"""Exports the networks' graphs, without weights, from the `transformers` library's own modules.

    pip install torch transformers onnx && python packaging/graphs.py

Each weight is left as an input of the graph, under its name in the published file.
"""

import io
from pathlib import Path

import onnx
import torch
from transformers import Dinov2Config, Dinov2Model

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


def export(
    module: torch.nn.Module,
    inputs: dict[str, tuple[torch.Tensor, dict[int, str]]],
    names: dict[str, str],
    path: Path,
) -> None:
    """`inputs` gives each an example and its free axes."""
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
    onnx.save(model, path)


if __name__ == "__main__":
    dino = {
        "patches": (torch.zeros(7, 14 * 14), {0: "places"}),
        "places": (torch.arange(7), {0: "places"}),
    }
    export(DinoBlocks(), dino, DINO_NAMES, DESCRIPTORS / "dino" / "weightless.onnx")
