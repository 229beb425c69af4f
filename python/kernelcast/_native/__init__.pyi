# ruff: noqa: F403
from .cluster import *
from .definitions import *
from .host_work import *
from .kernels import *
