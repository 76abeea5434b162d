"""Names for the array types that cross module boundaries."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Image: TypeAlias = NDArray[Any]  # uint8 [height, width, 3], BGR
Size: TypeAlias = tuple[int, int]  # width, height
