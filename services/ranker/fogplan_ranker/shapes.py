"""The model sizes, and the weights that each is made of. Importing this loads neither torch nor numba."""

SIZES = ("linear", "tiny", "mini")

TINY_WIDTH = 64
MINI_LAYERS, MINI_WIDTH, MINI_HEADS, MINI_FEED_FORWARD = 4, 256, 4, 1024


def weight_shapes(size: str, features: int) -> dict[str, tuple[int, ...]]:
    layers: dict[str, tuple[int, int]] = {}
    shapes: dict[str, tuple[int, ...]] = {"direct.weight": (1, features)}
    if size == "tiny":
        width = TINY_WIDTH
        layers = {
            "embed": (width, features),
            "own": (width, width),
            "context": (width, width),
            "head": (1, width),
        }
    elif size == "mini":
        width = MINI_WIDTH
        layers = {"embed": (width, features), "head": (1, width)}
        for block in (f"blocks.{index}" for index in range(MINI_LAYERS)):
            layers |= {
                f"{block}.attend": (3 * width, width),
                f"{block}.mix": (width, width),
                f"{block}.widen": (MINI_FEED_FORWARD, width),
                f"{block}.narrow": (width, MINI_FEED_FORWARD),
            }
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes
