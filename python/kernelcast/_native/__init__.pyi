# ruff: noqa: F403
from .cluster import *
from .definitions import *
from .kernels import *
