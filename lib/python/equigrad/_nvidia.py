"""Telling the CUDA backend where pip put NVIDIA's libraries."""

import os
import sys

_VARIABLE = "EQUIGRAD_SITE_PACKAGES"


def announce_packages() -> None:
    """Adds each folder of sys.path that holds NVIDIA's packages to the backend's search.

    The backend loads a library only when it needs one, and picks the version that suits the driver.
    An environment variable reaches it in this process and in the `equigrad` command alike.
    """
    known = [folder for folder in os.environ.get(_VARIABLE, "").split(":") if folder]
    found = [
        folder
        for folder in sys.path
        if isinstance(folder, str) and folder not in known and os.path.isabs(folder)
        if os.path.isdir(os.path.join(folder, "nvidia"))
    ]
    if found:
        os.environ[_VARIABLE] = ":".join(known + found)
