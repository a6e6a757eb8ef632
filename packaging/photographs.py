"""Copies the openly licensed photographs that the shipped filters learn from into a folder."""

import shutil
import sys
from importlib.resources import as_file, files
from pathlib import Path

CC0 = ("brick.png", "camera.png", "chelsea.png", "coffee.png", "grass.png", "gravel.png")
PUBLIC_DOMAIN = ("astronaut.png", "rocket.jpg")


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in CC0 + PUBLIC_DOMAIN:
        with as_file(files("skimage") / "data" / name) as photograph:
            shutil.copyfile(photograph, folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
