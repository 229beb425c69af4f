from .cluster import *
from .definitions import *
from .kernels import *
