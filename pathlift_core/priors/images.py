"""Images as policies take them. None of this needs PyTorch."""

import numpy as np
from PIL import Image, ImageOps

from pathlift_core.common.arrays import Array, check_rgb

MEAN = (0.485, 0.456, 0.406)  # ImageNet's
DEVIATION = (0.229, 0.224, 0.225)  # ImageNet's


def shrunk(image: Array, size: tuple[int, int], crop: bool = True) -> Array:
    """An RGB image, resized bicubically. `crop` first takes its middle 4:3, as ViNT's training."""
    check_rgb(image)
    if image.shape[1::-1] == size:
        return image
    picture = Image.fromarray(image)
    if crop:
        width, height = picture.size
        side = max(width - height * 4 // 3, 0) // 2
        top = max(height - width * 3 // 4, 0) // 2
        picture = ImageOps.crop(picture, (side, top))
    return np.asarray(picture.resize(size))
