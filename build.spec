# PyInstaller's recipe for the one-file executable, on Windows and on Linux.
# Run it through packaging/build.py, which verifies the bundles first and checks the result.
import os
import sys
from pathlib import Path

root = Path(SPECPATH)
sys.path[:0] = [str(root / "packaging"), str(root / "src")]
import glibc
from notices import notices

from fplive.cli.main import FROZEN_COMMANDS

name = os.environ.get("FPLIVE_NAME", "LIVENESS_XYZ")
models = Path(os.environ.get("FPLIVE_MODELS", root / "models"))
has_network = bool(os.environ.get("FPLIVE_NETWORKS"))
plugins = Path(os.environ.get("FPLIVE_PLUGINS", root / "build" / "no-plugins"))
plugin_files = [path.relative_to(plugins) for path in plugins.rglob("*") if path.is_file()]
plugin_modules = [
    ".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in plugin_files if path.suffix == ".py"
]

NOT_FOR_SCORING = [
    *("scipy", "sklearn", "skimage", "matplotlib", "jinja2", "dask", "distributed", "psutil"),
    *("wsq", "_wsq", "tkinter", "ssl", "_ssl", "_hashlib", "setuptools", "pytest", "yaml"),
    *("PIL._avif", "PIL._webp", "PIL._imagingft", "PIL._imagingtk", "readline"),
    *("onnx", "onnxruntime.quantization", "onnxruntime.tools", "onnxruntime.transformers"),
    *(["joblib"] if sys.platform == "win32" else []),  # it only reads a Linux container's CPU quota
]
PROTOBUF = [f"google.protobuf.{each}" for each in ("descriptor_pb2", "message_factory", "text_format")]
RUNTIME = ["onnxruntime", "google._upb._message", *PROTOBUF] if has_network else []
# ONNX Runtime's Python module holds the whole runtime, so its library for C is not needed.
UNUSED_LIBRARIES = ("videoio_ffmpeg", "onnxruntime.dll", "libonnxruntime.so")
resnet = root / "src" / "fplive" / "descriptors" / "resnet" / "weightless.onnx"

analysis = Analysis(
    [str(root / "liveness.py")],
    pathex=[str(root / "src"), str(plugins)],
    datas=[
        *((str(path), "fplive/models") for path in models.glob("[!.]*.fplive")),
        (str(resnet), "fplive/descriptors/resnet"),
        *((str(plugins / path), str(path.parent)) for path in plugin_files if path.suffix != ".py"),
    ],
    hiddenimports=[*RUNTIME, *plugin_modules, *(f"fplive.cli.{each}" for each in ("score", *FROZEN_COMMANDS))],
    excludes=NOT_FOR_SCORING,
)
binaries = [entry for entry in analysis.binaries if not any(each in entry[0] for each in UNUSED_LIBRARIES)]
datas = [entry for entry in analysis.datas if not entry[0].endswith((".xml", ".pyi"))]

licences = Path(DISTPATH, f"{name}-licences.txt")
sources = [source for _, source, _ in [*analysis.pure, *binaries, *datas]]
licences.write_text(notices(root / "LICENSE", sources, plugins), encoding="utf-8")
datas.append(("fplive/LICENCES.txt", str(licences), "DATA"))

program = EXE(PYZ(analysis.pure), analysis.scripts, binaries, datas, name=name, console=True, upx=False)

if sys.platform == "linux":
    needed = glibc.oldest([program.name, *(source for _, source, kind in binaries if kind != "SYMLINK")])
    Path(DISTPATH, f"{name}-glibc.txt").write_text(glibc.statement(needed))
