"""Libraries that only some users need."""

from importlib import import_module
from types import ModuleType

from spectro_core.errors import SpectroError


def optional_library(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise SpectroError(
            f"This needs {module.partition('.')[0]}, which is not installed. "
            f'In the spectro-gui folder, run: pip install ".[{extra}]"'
        ) from error
