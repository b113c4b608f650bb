"""Statistics and reports from a table of judgements.

The exports, listed in `__init__.pyi`, load on first use, so that reading a table starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
