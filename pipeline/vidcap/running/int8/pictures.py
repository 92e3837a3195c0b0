"""Made-up pictures to calibrate on, so that a backbone's numbers depend on nobody's data.

Discs and boxes of all sizes that hide each other ("dead leaves") have the edges and the spectrum of
photographs. They are drawn with integers, so every machine makes the same pixels.
"""

import numpy as np

from vidcap.media.jobs import Pixels

_SHAPES = 160


def picture(seed: int, side: int) -> Pixels:
    """(side, side, 3). Pictures differ in contrast, brightness, colour and grain, as videos do."""
    random = np.random.RandomState(seed)  # NumPy keeps this generator's numbers for good
    rows, columns = np.ogrid[:side, :side]
    pixels = np.zeros((side, side, 3), np.int64) + random.randint(256, size=3)
    colourfulness, shading = random.randint(16, 256), random.randint(1, 256)
    for number in range(random.randint(4, _SHAPES)):
        down, across = rows - random.randint(side), columns - random.randint(side)
        height, width = 1 + random.randint(side, size=2) * 3 // (4 + number)
        if random.randint(2):
            inside = (down * width) ** 2 + (across * height) ** 2 <= (height * width) ** 2
        else:
            inside = (abs(down) <= height) & (abs(across) <= width)
        slopes = random.randint(-shading, shading, size=2)
        light = random.randint(256) + (slopes[0] * down + slopes[1] * across) // side
        pixels[inside] = light[inside, None] + random.randint(-colourfulness, colourfulness, 3) // 2
    for _ in range(random.randint(4)):
        pixels = (pixels + np.roll(pixels, 1, 0)) // 2
        pixels = (pixels + np.roll(pixels, 1, 1)) // 2
    grain = random.randint(1, 6)
    pixels = pixels + random.randint(1 - grain, grain, (side, side, 1))
    contrast = random.choice([64, 128, 256, 256, 384])
    lit = random.randint(48, 208) + (pixels - 128) * contrast // 256
    return np.asarray(lit.clip(0, 255), np.uint8)
