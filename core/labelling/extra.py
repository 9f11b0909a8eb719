"""PyTorch and MONAI are optional. This is asked before a module that needs them is imported."""

from importlib.util import find_spec

from homolog.core.base.errors import InputError

# The default length of a training, here so that it can be shown without PyTorch.
STEPS = 1500
HOW_TO_INSTALL = 'In a clone of Homolog, run: pip install ".[unet]"'


def has_networks() -> bool:
    return all(find_spec(name) for name in ("torch", "monai"))


def require_networks() -> None:
    if not has_networks():
        raise InputError("the U-Net", "PyTorch and MONAI are not installed", HOW_TO_INSTALL)
