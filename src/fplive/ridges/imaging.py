"""Small changes to whole images, which the guard, training and the audit share."""

import cv2
import numpy as np

from fplive.arrays import Array, Grey


def to_grey(pixels: Array) -> Grey:
    return np.asarray(np.rint(pixels).clip(0, 255), np.uint8)


def warped(
    image: Grey, degrees: float = 0, scale: float = 1, method: int = cv2.INTER_CUBIC
) -> Grey:
    """Turned and scaled about its centre, within the same frame."""
    height, width = image.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
    return cv2.warpAffine(
        image, matrix, (width, height), flags=method, borderMode=cv2.BORDER_REFLECT
    )


def blurred(pixels: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def compressed(image: Grey, quality: int) -> Grey:
    jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))


def toned(image: Grey, gamma: float) -> Grey:
    """Through another tone curve: darker for a gamma above 1."""
    return cv2.LUT(image, to_grey(255 * np.linspace(0, 1, 256) ** gamma))
