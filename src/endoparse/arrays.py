"""Names for the array types that pass between stages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# 8-bit pixels, height x width or height x width x RGB. OpenCV's stubs name no narrower type.
Image: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.bool_]
# The `video.pixels.view.View` of each sample.
Views: TypeAlias = NDArray[np.uint8]
